"""Text in, text out."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from itertools import chain, compress, islice, starmap, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from nmt.backends.choose_search import choose_search
from nmt.config.schema import SpeedConfig
from nmt.errors import UsageError
from nmt.search.batching import Budget
from nmt.search.hypotheses import PairScore
from nmt.search.searcher import NativeEngine, Searcher
from nmt.spans.masking import masked_after_tags
from nmt.storage.model_folder import StoredModel, TrainedModel
from nmt.system.devices import device_name, warn_of_unused_gpu
from nmt.system.gpus import has_nvidia_driver
from nmt.system.threads import usable_cores
from nmt.text.directions import prefix_of
from nmt.text.lines import checked_lines
from nmt.translate.direction_choice import DirectionChooser
from nmt.translate.languages import Languages
from nmt.translate.one_way import Dealer, OneWay, Stages
from nmt.translate.options import TranslateOptions, resolve_options
from nmt.translate.preprocess.readability import FEWEST_LINES, JUDGED_LINES, LIKELY_CAUSES
from nmt.translate.results import Translation
from nmt.translate.windows import windows
from nmt.translate.workers import TextWorkers

if TYPE_CHECKING:
    import torch

    from nmt.backends.choose import Activity

Window = tuple[list[str], int]  # lines, and the first one's number


class Translator:
    """One model, or an ensemble, ready on a device.

    The options of `translate`, `stream` and `search` are the fields of `TranslateOptions`.
    """

    def __init__(
        self,
        models: Sequence[TrainedModel],
        device: "torch.device | str",
        *,
        fast: bool = False,
        speed: SpeedConfig | None = None,
        activity: "Activity" = "Translating",
        searcher: Searcher | None = None,
    ) -> None:
        """Takes over the models' networks. An ensemble's default settings are its first model's."""
        if fast and str(device) != "cpu":
            raise UsageError(f"--fast is for the CPU, and cannot be used with --device {device}")
        self._device, self._card, self._vocabulary = str(device), models[0].card, models[0].vocabulary
        self._models, self._chooser = models, DirectionChooser(models[0])
        self._new_searcher = partial(
            choose_search, activity, device=self._device, speed=speed or SpeedConfig(), fast=fast
        )
        self._searcher = searcher or self._new_searcher(models)
        self._ways = {"": OneWay(models, self._searcher)}

    @classmethod
    def load(cls, *paths: str | Path, device: str = "auto", fast: bool = False) -> Self:
        """Loads run folders or model folders. `fast` trades a little quality for speed, on the CPU."""
        if not paths:
            raise UsageError("name at least one model")
        chosen = device_name("cpu" if fast and device == "auto" else device)
        if device == "auto" and chosen == "cpu" and not fast and has_nvidia_driver():
            warn_of_unused_gpu()
        models = [StoredModel(path) for path in paths]
        vocabularies = [[(side.model_proto, side.tags) for side in model.vocabulary] for model in models]
        for path, vocabulary in zip(paths, vocabularies, strict=True):
            if vocabulary != vocabularies[0]:
                raise UsageError(
                    f"{paths[0]} and {path} have different vocabularies, so they cannot be an ensemble; "
                    "train its models with one vocab.model"
                )
        return cls(models, chosen, fast=fast)

    def load_weights(self, weights: Mapping[str, "torch.Tensor"]) -> None:
        """Swaps in new weights for the one model. Captured graphs stay valid."""
        self._searcher.load_weights(weights)

    def translate(self, lines: Iterable[str], **options: Any) -> list[str]:
        """The best translation of each line. A blank line stays blank."""
        return list(self.stream(lines, **options))

    def stream(self, lines: Iterable[str], **options: Any) -> Iterator[str]:
        """`translate`, holding only some thousands of lines at a time."""
        return self._run(lines, self._options(options), texts_only=True)

    def search(self, lines: Iterable[str], **options: Any) -> Iterator[list[Translation]]:
        """Up to `n_best` translations of each line, best first, with their pieces and scores."""
        return self._run(lines, self._options(options), texts_only=False)

    def score(
        self, sources: Iterable[str], targets: Iterable[str], *, tag: str | None = None, to: str | None = None
    ) -> Iterator[PairScore]:
        """The log-probability of each target, given its source."""
        (source_side, target_side), asked, done = self._vocabulary, self._chooser.asked(to, tag), 0
        languages = self._way(asked and asked.tag).languages
        known = {*languages.tags, *(each.tag for each in self._card.directions if each.tag)}
        languages.tags.default(asked and asked.tag)  # refuses it, even for no lines
        for window in windows(_paired(sources, targets), self._searcher.budget.lines, _pair_size):
            window = masked_after_tags(window, known) if languages.profile.stand_ins else window
            lines = [source.strip() for source, _ in window]
            source_ids = source_side.encode(
                [
                    line if not each.tag or line.partition(" ")[0] in known else f"{each.tag} {line}"
                    for line, each in zip(lines, self._chooser.of_lines(lines, asked), strict=True)
                ]
            )
            target_ids = target_side.encode_text([target.strip() for _, target in window])
            yield from self._searcher.stepped.score(list(zip(source_ids, target_ids, strict=True)), done + 1)
            done += len(window)

    def _options(self, asked: Mapping[str, Any]) -> TranslateOptions:
        return resolve_options(self._card.search, asked, self._card.max_ratio)

    def _run(self, lines: Iterable[str], options: TranslateOptions, texts_only: bool) -> Iterator[Any]:
        asked = self._chooser.asked(options.to, options.tag)
        dealer = Dealer(
            partial(self._chooser.of_lines, asked=asked),
            lambda each: self._way(each.tag).stages(options.model_copy(update={"tag": each.tag}), texts_only),
        )
        if asked:
            dealer.stages(asked)  # a bad glossary or memory fails before any line is read
        waiting = windows(_lines(lines, "the input", options.first_line), self._searcher.budget.lines, len)
        numbered = _numbered(waiting, options.first_line)
        return chain.from_iterable(self._translated(numbered, dealer, options, texts_only))

    def _translated(
        self, waiting: Iterator[Window], dealer: Dealer, options: TranslateOptions, texts_only: bool
    ) -> Iterator[list[Any]]:
        # Each worker would read the user's files again, and one may be a pipe, or fill much memory.
        has_files = options.memory or options.corrections or isinstance(options.glossary, Path)
        most = 0 if has_files else self._searcher.budget.workers
        ahead = list(islice(waiting, 2 if most else 0))
        if len(ahead) < 2:
            yield from starmap(dealer.translate, chain(ahead, waiting))
        else:
            jobs = (partial(_in_worker, window, options, texts_only) for window in chain(ahead, waiting))
            yield from self._workers.map(jobs, min(usable_cores() + 1, most))  # some wait for the device

    @cached_property
    def _workers(self) -> TextWorkers:
        models = [model.without_network() for model in self._models]
        budget = self._searcher.budget._replace(workers=0)
        return TextWorkers(self._searcher, partial(with_engine, models, budget))

    def _way(self, tag: str | None) -> OneWay:
        if (prefix := prefix_of(self._card.directions, tag)) not in self._ways:
            models = [model.towards(tag) for model in self._models]
            if self._searcher.fast:  # its short list of pieces comes from the direction's word table
                searcher = self._new_searcher(models)
            else:
                searcher = self._searcher.with_habits(models[0].profile().habits_of(self._vocabulary.target))
            self._ways[prefix] = OneWay(models, searcher)
        return self._ways[prefix]


def with_engine(models: Sequence[TrainedModel], budget: Budget, engine: NativeEngine) -> Translator:
    """A translator that never asks its models for their networks."""
    target = models[0].vocabulary.target
    searcher = Searcher(budget, engine, None, None, target, models[0].profile().habits_of(target))
    return Translator(models, "cpu", searcher=searcher)


def _in_worker(
    window: Window, options: TranslateOptions, texts_only: bool, translator: Translator
) -> list[Any]:
    lines, first_line = window
    return list(translator._run(lines, options.model_copy(update={"first_line": first_line}), texts_only))


def _numbered(waiting: Iterable[list[str]], first_line: int) -> Iterator[Window]:
    for lines in waiting:
        yield lines, first_line
        first_line += len(lines)


def stages_of(
    translator: Translator, langs: tuple[str, str], options: Mapping[str, Any], texts_only: bool
) -> Stages:
    """In the direction of the options' tag. `langs` choose the sides of a glossary or a memory."""
    asked = translator._options(options)
    return translator._way(asked.tag).stages(asked, texts_only, langs)


def refuse_unreadable(
    translator: Translator, lines: Iterable[str], count: int, name: object, options: Mapping[str, Any]
) -> None:
    """A whole file that the model cannot read is the wrong file, or the wrong model."""
    chooser, asked = translator._chooser, translator._options(options)
    if count >= FEWEST_LINES and not asked.raw:
        sample = list(islice(lines, 0, None, count // JUDGED_LINES + 1))
        chosen = chooser.of_lines(sample, chooser.asked(asked.to, asked.tag))
        direction = max(dict.fromkeys(chosen), key=chosen.count)
        way, own = translator._way(direction.tag), compress(sample, map(direction.__eq__, chosen))
        parsed = way.pipeline(asked.model_copy(update={"tag": direction.tag})).parsed(own)
        if reason := way.languages.readability.of_file((line.unreadable, line.text) for line in parsed):
            raise UsageError(
                f"{name} is nearly all in {reason}, and the model translates {direction}: "
                f"{LIKELY_CAUSES[reason]} To give it to the model anyway, use --raw"
            )


def languages_of(translator: Translator, tag: str | None = None) -> Languages:
    return translator._way(tag).languages


def searcher_of(translator: Translator, tag: str | None = None) -> Searcher:
    return translator._way(tag).searcher


def is_native(translator: Translator) -> bool:
    return translator._searcher.native is not None


def _lines(lines: Iterable[str], what: str, first: int = 1) -> Iterable[str]:
    if isinstance(lines, str):
        raise UsageError("expected a list of lines, not one string")
    return checked_lines(lines, what, first)


def _paired(sources: Iterable[str], targets: Iterable[str]) -> Iterator[tuple[str, str]]:
    pairs = zip_longest(_lines(sources, "the sources"), _lines(targets, "the targets"))
    for count, (source, target) in enumerate(pairs):
        if source is None or target is None:
            short, long = ("sources", "targets") if source is None else ("targets", "sources")
            raise UsageError(f"the {short} end after {count:,} lines, and the {long} go on")
        yield source, target


def _pair_size(pair: tuple[str, str]) -> int:
    return len(pair[0]) + len(pair[1])
