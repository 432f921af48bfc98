"""The queue: lines of all requests take turns, and go to the model in batches.

A batch is whatever waits when a worker is free, so a lone request waits for nothing. Everything here runs
in the event loop, but for `Round.step`.
"""

import asyncio
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from nmt.translate.jobs import Prepared
from nmt.translate.translator import Stages

CHARACTERS_A_SENTENCE = 64  # about; only for sizing a batch before its lines are split


class Order:
    """One request's lines. The longest go first, so that a batch of them has little padding."""

    def __init__(self, stages: Stages, lines: Sequence[str]) -> None:
        self.stages, self.lines = stages, lines
        self.untaken = sorted(range(len(lines)), key=lambda index: len(lines[index]))
        self.results: list[Any] = [None] * len(lines)
        self.missing = len(lines)
        self.answer: asyncio.Future[list[Any]] = asyncio.get_running_loop().create_future()

    def next_size(self) -> int:
        return max(len(self.lines[self.untaken[-1]]), CHARACTERS_A_SENTENCE // 2)


class Round:
    """A batch of lines on its way. One with many sentences takes several turns."""

    def __init__(self, places: list[tuple[Order, int]], sentences: int) -> None:
        self.places, self._sentences = places, sentences
        self._prepared: Prepared = []
        self._unsearched: Prepared = []

    def is_wanted(self) -> bool:
        return not all(order.answer.done() for order, _ in self.places)

    def step(self) -> list[Any] | None:
        """The results, or None if there is more to do."""
        stages = self.places[0][0].stages
        if not self._prepared:
            self._prepared = stages.prepare([order.lines[index] for order, index in self.places], 1)
            self._unsearched = [(line, [job]) for line, jobs in self._prepared for job in jobs if job]
        stages.search(self._unsearched[: self._sentences])
        del self._unsearched[: self._sentences]
        return None if self._unsearched else stages.finish(self._prepared, None)


class BatchQueue:
    def __init__(self, workers: int, sentences: int) -> None:
        """`sentences` in a batch bounds how long a request waits for its turn."""
        self._idle, self._sentences = workers, sentences
        self._pool = ThreadPoolExecutor(workers, "nmt-translate")
        self._turns: deque[Order | Round] = deque()
        self._is_due = False

    async def run(self, stages: Stages, lines: Sequence[str]) -> list[Any]:
        """One result for each line. Cancelling this takes the lines out of the queue."""
        if not lines:
            return []
        order = Order(stages, lines)
        self._turns.append(order)
        if not self._is_due and self._idle:  # after the other requests that have arrived
            self._is_due = True
            asyncio.get_running_loop().call_soon(self._dispatch)
        try:
            return await order.answer
        except asyncio.CancelledError:
            if order in self._turns:
                self._turns.remove(order)
            raise

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _dispatch(self) -> None:
        self._is_due = False
        while self._idle and self._turns:
            first = self._turns[0]
            batch = self._gather(first.stages) if isinstance(first, Order) else first
            if batch is first:
                self._turns.popleft()
            if batch.is_wanted():
                self._idle -= 1
                step = asyncio.get_running_loop().run_in_executor(self._pool, batch.step)
                step.add_done_callback(partial(self._stepped, batch))

    def _gather(self, stages: Stages) -> Round:
        """A line from each order in turn, until the batch is full. Those that gave one go to the back."""
        room, places = self._sentences * CHARACTERS_A_SENTENCE, list[tuple[Order, int]]()
        passed: list[Order | Round] = []
        while self._turns and room > 0:
            order = self._turns.popleft()
            if isinstance(order, Order) and order.answer.done():
                continue
            if isinstance(order, Round) or order.stages != stages or (places and order.next_size() > room):
                passed.append(order)
                continue
            room -= order.next_size()
            places.append((order, order.untaken.pop()))
            if order.untaken:
                self._turns.append(order)
        served = {order for order, _ in places}
        self._turns.extend(order for order in passed if order in served)
        self._turns.extendleft(order for order in reversed(passed) if order not in served)
        return Round(places, self._sentences)

    def _stepped(self, batch: Round, step: "asyncio.Future[list[Any] | None]") -> None:
        self._idle += 1
        if step.cancelled():
            return
        if error := step.exception():
            self._retry_apart(batch, error)
        elif (results := step.result()) is None:
            self._turns.append(batch)
        else:
            for (order, index), result in zip(batch.places, results, strict=True):
                order.results[index] = result
                order.missing -= 1
                if not order.missing and not order.answer.done():
                    order.answer.set_result(order.results)
        self._dispatch()

    def _retry_apart(self, batch: Round, error: BaseException) -> None:
        """A line that fails must not fail the requests that shared its batch."""
        orders = list(dict.fromkeys(order for order, _ in batch.places))
        if len(orders) > 1:
            for order in orders:
                own = [place for place in batch.places if place[0] is order]
                self._turns.appendleft(Round(own, self._sentences))
        elif not orders[0].answer.done():
            orders[0].answer.set_exception(error)
