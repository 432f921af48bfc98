"""The queue, which takes the lines of all requests to the model in batches.

A batch is whatever waits when a worker is free, so a lone request waits for nothing. Short requests and long
ones have a lane each, and the lanes take turns. A request that is more than a batch goes to the back of its
lane after each. Everything here runs in the event loop, but for `Round.step`.
"""

import asyncio
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from time import perf_counter
from typing import Any

from nmt.serve.limits import SHORT_REQUEST
from nmt.system.threads import THREAD_SHARE
from nmt.translate.jobs import Prepared
from nmt.translate.one_way import Stages

CHARACTERS_A_SENTENCE = 64  # about; only for sizing a batch before its lines are split
# Clients that were answered together mostly come back at once, and the first would get a batch to itself.
REGATHER_SECONDS = 0.002
PACE_BATCHES = 4  # the pace is a running mean over about so many full ones


class Order:
    """One request's lines. The longest go first, so that a batch of them has little padding."""

    def __init__(self, stages: Stages, lines: Sequence[str]) -> None:
        self.stages, self.lines = stages, lines
        self.untaken = sorted(range(len(lines)), key=lambda index: len(lines[index]))
        self.results: list[Any] = [None] * len(lines)
        self.missing, self.size = len(lines), sum(map(_size, lines))
        self.answer: asyncio.Future[list[Any]] = asyncio.get_running_loop().create_future()

    def next_size(self) -> int:
        return _size(self.lines[self.untaken[-1]])


class Round:
    """A batch of lines on its way. One with many sentences takes several turns."""

    def __init__(self, places: list[tuple[Order, int]], sentences: int) -> None:
        self.places, self._sentences = places, sentences
        self.size, self.seconds = sum(_size(order.lines[index]) for order, index in places), 0.0
        self._prepared: Prepared = []
        self._unsearched: Prepared = []

    def is_wanted(self) -> bool:
        return not all(order.answer.done() for order, _ in self.places)

    def step(self, threads: int) -> list[Any] | None:
        """The results, or None if there is more to do."""
        THREAD_SHARE.set(threads)
        stages, start = self.places[0][0].stages, perf_counter()
        if not self._prepared:
            self._prepared = stages.prepare([order.lines[index] for order, index in self.places], 1)
            self._unsearched = [(line, [job]) for line, jobs in self._prepared for job in jobs if job]
        stages.search(self._unsearched[: self._sentences])
        del self._unsearched[: self._sentences]
        results = None if self._unsearched else stages.finish(self._prepared)
        self.seconds += perf_counter() - start
        return results


Lane = deque[Order | Round]


class BatchQueue:
    def __init__(self, workers: int, sentences: int) -> None:
        """`sentences` in a batch bounds how long a request waits for its turn."""
        self._idle, self._sentences = workers, sentences
        self._pool = ThreadPoolExecutor(workers, "nmt-translate")
        self._short, self._long = Lane(), Lane()
        self._lanes = deque([self._short, self._long])  # the next first
        self._workers, self._in_hand = workers, 0
        self._due: asyncio.Handle | None = None
        self._expected = 0  # clients that have just been answered together
        self._room = sentences * CHARACTERS_A_SENTENCE  # of a batch
        self._pace = 0.0  # a worker's seconds for a character

    def expected_wait(self, lines: Sequence[str]) -> float:
        """Seconds until these would have their first turn. However long a request is, its turn is a batch."""
        ahead = sum(min(each.size, self._room) for each in self._lane_for(sum(map(_size, lines))))
        return ahead * self._pace / self._workers

    async def run(self, stages: Stages, lines: Sequence[str]) -> list[Any]:
        """One result for each line. Cancelling this takes the lines out of the queue."""
        if not lines:
            return []
        order = Order(stages, lines)
        lane = self._lane_for(order.size)
        lane.append(order)
        self._in_hand, self._expected = self._in_hand + 1, self._expected - 1
        if self._idle and (self._expected == 0 or not self._due):
            self._dispatch_after(0)  # after the other requests that have arrived
        try:
            return await order.answer
        except asyncio.CancelledError:
            if order in lane:
                lane.remove(order)
            raise
        finally:
            self._in_hand -= 1

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _lane_for(self, size: int) -> Lane:
        return self._short if size <= SHORT_REQUEST else self._long

    def _dispatch_after(self, seconds: float) -> None:
        if self._due:
            self._due.cancel()
        loop = asyncio.get_running_loop()
        self._due = loop.call_later(seconds, self._dispatch) if seconds else loop.call_soon(self._dispatch)

    def _dispatch(self) -> None:
        self._due, self._expected = None, 0
        while self._idle and any(self._lanes):
            lane = self._lanes[0]
            self._lanes.rotate()
            if lane and (batch := self._take(lane)).is_wanted():
                threads = 1 if any(self._lanes) else self._idle  # a batch that is alone gets the idle cores
                self._idle -= 1
                step = asyncio.get_running_loop().run_in_executor(self._pool, batch.step, threads)
                step.add_done_callback(partial(self._stepped, batch))

    def _take(self, lane: Lane) -> Round:
        """The first one's lines, and those of the next that can go with them. Others keep their places."""
        if isinstance(first := lane[0], Round):
            lane.popleft()
            return first
        room, places = self._room, list[tuple[Order, int]]()
        passed: list[Order | Round] = []
        share = max(-(-self._in_hand // self._workers), 1)  # of the requests, so that each worker gets some
        while lane and share:
            order = lane.popleft()
            if isinstance(order, Round) or order.stages != first.stages:
                passed.append(order)
            elif not order.answer.done():
                share -= 1
                while order.untaken and (order.next_size() <= room or not places):
                    room -= order.next_size()
                    places.append((order, order.untaken.pop()))
                if order.untaken:
                    (lane if order is first else passed).append(order)
                    break
        lane.extendleft(reversed(passed))
        return Round(places, self._sentences)

    def _stepped(self, batch: Round, step: "asyncio.Future[list[Any] | None]") -> None:
        self._idle += 1
        answered = 0
        if step.cancelled():
            return
        if error := step.exception():
            self._retry_apart(batch, error)
        elif (results := step.result()) is None:
            self._long.append(batch)
        else:
            surprise = batch.seconds - self._pace * batch.size
            self._pace += surprise / max(PACE_BATCHES * self._room, batch.size)
            for (order, index), result in zip(batch.places, results, strict=True):
                order.results[index] = result
                order.missing -= 1
                if not order.missing and not order.answer.done():
                    order.answer.set_result(order.results)
                    answered += 1
        if answered > 1 and not self._long and len(self._short) < self._in_hand / self._workers:
            self._expected = answered
            self._dispatch_after(REGATHER_SECONDS)
        else:
            self._dispatch_after(0)

    def _retry_apart(self, batch: Round, error: BaseException) -> None:
        """A line that fails must not fail the requests that shared its batch."""
        orders = list(dict.fromkeys(order for order, _ in batch.places))
        if len(orders) > 1:
            for order in orders:
                own = [place for place in batch.places if place[0] is order]
                self._short.appendleft(Round(own, self._sentences))
        elif not orders[0].answer.done():
            orders[0].answer.set_exception(error)


def _size(line: str) -> int:
    return max(len(line), CHARACTERS_A_SENTENCE // 2)
