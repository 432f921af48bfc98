"""What translates in one direction, and how the lines of a window are dealt out among several."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

from nmt.search.searcher import Searcher
from nmt.storage.model_folder import TrainedModel
from nmt.text.directions import Direction
from nmt.translate.jobs import Prepared
from nmt.translate.joining import Joiner
from nmt.translate.languages import Languages
from nmt.translate.options import TranslateOptions
from nmt.translate.pipeline import Pipeline
from nmt.translate.ranking import RankedSearch
from nmt.translate.resources import ResourceCache


class Stages(NamedTuple):
    """The way of a line in its three parts, for a caller that schedules them itself."""

    prepare: Callable[[Sequence[str], int], Prepared]  # lines, and the first one's number
    search: Callable[[Prepared], None]  # any of the jobs, in place
    finish: Callable[[Prepared], list[Any]]  # one result for each line


class OneWay:
    def __init__(self, models: Sequence[TrainedModel], searcher: Searcher) -> None:
        model, longest = models[0], min(each.card.longest for each in models)
        self.searcher, self.languages = searcher, Languages(model, longest)
        self._ranked = RankedSearch(searcher, model, self.languages.tags)
        self._resources = ResourceCache(self.languages, self._ranked)

    def pipeline(self, options: TranslateOptions, langs: tuple[str, str] | None = None) -> Pipeline:
        self._ranked.check(options)
        return Pipeline(
            self.languages, self._ranked, options, partial(self._resources.current, options, langs)
        )

    def stages(
        self, options: TranslateOptions, texts_only: bool, langs: tuple[str, str] | None = None
    ) -> Stages:
        pipeline = self.pipeline(options, langs)
        joiner = Joiner(self.languages, options, self._ranked.ranking)
        return Stages(pipeline.prepare, pipeline.search, joiner.texts if texts_only else joiner.translations)


class Dealer:
    """Each direction gets the whole window, with the others' lines blank, so that all keep their numbers."""

    def __init__(
        self, choose: Callable[[Sequence[str]], list[Direction]], stages: Callable[[Direction], Stages]
    ) -> None:
        self._choose, self.stages = choose, cache(stages)

    def translate(self, lines: Sequence[str], first_line: int) -> list[Any]:
        directions, results = self._choose(lines), {}
        for direction in dict.fromkeys(directions):
            own = [line * (each == direction) for line, each in zip(lines, directions, strict=True)]
            prepare, search, finish = self.stages(direction)
            search(prepared := prepare(own, first_line))
            results[direction] = finish(prepared)
        return [results[direction][at] for at, direction in enumerate(directions)]
