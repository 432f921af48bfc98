import asyncio
import random

import pytest

from nmt.serve.batching import BatchQueue
from nmt.system.threads import THREAD_SHARE
from nmt.translate.one_way import Stages


class Shouting:
    """Takes each word for a sentence, and lists the words of each batch."""

    def __init__(self, change=str.upper):
        self.batches, self.threads, self._change = [], [], change
        self.stages = Stages(self._prepare, self._search, self._finish)

    def _prepare(self, lines, _):
        return [(None, [[word] for word in line.split()]) for line in lines]

    def _search(self, prepared):
        jobs = [job for _, jobs in prepared for job in jobs]
        self.batches.append([job[0] for job in jobs])
        self.threads.append(THREAD_SHARE.get())
        for job in jobs:
            job[0] = self._change(job[0])

    def _finish(self, prepared):
        return [" ".join(job[0] for job in jobs) for _, jobs in prepared]


def together(*orders, workers=1, sentences=8):
    async def run():
        queue = BatchQueue(workers, sentences)
        try:
            return await asyncio.gather(*(queue.run(*order) for order in orders), return_exceptions=True)
        finally:
            queue.close()

    return asyncio.run(run())


def test_requests_that_arrive_together_share_a_batch_if_they_share_a_model():
    upper, title = Shouting(), Shouting(str.title)
    answers = together((upper.stages, ["ab"]), (title.stages, ["cd"]), (upper.stages, ["ef", "gh"]))
    assert answers == [["AB"], ["Cd"], ["EF", "GH"]]
    assert [sorted(batch) for batch in upper.batches] == [["ab", "ef", "gh"]] and title.batches == [["cd"]]


def test_workers_share_the_requests_and_a_lone_batch_gets_all_threads():
    many, lone = Shouting(), Shouting()
    together(*[(many.stages, ["a"])] * 6, workers=2)
    together((lone.stages, ["a", "b"]), workers=2)
    assert (many.batches, many.threads, lone.threads) == ([["a"] * 3] * 2, [1, 1], [2])


@pytest.mark.parametrize("document", [["long"] * 400, ["long " * 400]], ids=["many lines", "one line"])
def test_a_long_request_holds_up_neither_a_short_one_nor_a_list(document):
    model = Shouting()
    together(*[(model.stages, document)] * 2, (model.stages, ["list" * 40] * 4), (model.stages, ["short"]))
    assert ["short"] in model.batches[:2] and max(map(len, model.batches)) == 8
    is_done = max(index for index, batch in enumerate(model.batches) if "list" * 40 in batch)
    assert is_done < 12 < 100 <= len(model.batches)


def test_short_requests_do_not_starve_a_long_one():
    model = Shouting()
    together(*[(model.stages, ["short"])] * 200, (model.stages, ["long" * 100] * 2))
    assert sum("long" * 100 in batch for batch in model.batches[:6]) == 2


def test_a_line_that_fails_fails_only_its_own_request():
    model = Shouting(lambda word: str(int(word) + 1))
    first, failed, last = together((model.stages, ["1"]), (model.stages, ["x", "2"]), (model.stages, ["3"]))
    assert (first, type(failed), last) == (["2"], ValueError, ["4"])


@pytest.mark.parametrize("seed", range(5))
def test_each_request_gets_its_own_lines_whatever_else_is_queued_or_cancelled(seed):
    rng, models = random.Random(seed), {change: Shouting(change) for change in (str.upper, str.title)}

    async def client(queue, name):
        change, words = rng.choice(list(models)), [0, 1, 3, 90]
        lines = [" ".join([f"w{name}x{n}"] * rng.choice(words)) for n in range(rng.choice([0, 1, 2, 20]))]
        await asyncio.sleep(rng.random() / 100)
        task = asyncio.create_task(queue.run(models[change].stages, lines))
        if rng.random() < 0.3:
            await asyncio.sleep(rng.random() / 500)
            task.cancel()
        else:
            assert await task == list(map(change, lines))

    async def run():
        queue = BatchQueue(rng.randint(1, 3), 8)
        await asyncio.wait_for(asyncio.gather(*(client(queue, name) for name in range(30))), 60)
        queue.close()

    asyncio.run(run())
