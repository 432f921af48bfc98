"""Text in, text out."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any, Self, TypeVar

import torch
from torch import Tensor

from nmt.backends.choose import Activity, choose
from nmt.config.schema import SpeedConfig
from nmt.devices import current, resolve_device
from nmt.errors import UsageError
from nmt.model.folder import TrainedModel, load_model
from nmt.search.forcing import PairScore, score_pairs
from nmt.search.hypotheses import Hypothesis
from nmt.search.searcher import Searcher
from nmt.text.subwords import Vocabulary
from nmt.translate.glossary import Glossary, read_glossary
from nmt.translate.options import TranslateOptions, resolve_options
from nmt.translate.results import Translation, best_texts, translations
from nmt.translate.segments import LongLines, Segmenter, Window, default_tag, tag_ids
from nmt.translate.windows import overlapped, windows

Result = TypeVar("Result")
Renderer = Callable[[Window, Sequence[list[Hypothesis]], Vocabulary], list[Result]]


class Translator:
    """One model, or an ensemble, ready on a device.

    The options of `translate`, `stream` and `search` are the fields of `TranslateOptions`.
    """

    def __init__(
        self,
        models: Sequence[TrainedModel],
        device: torch.device,
        *,
        fast: bool = False,
        speed: SpeedConfig | None = None,
        activity: Activity = "Translating",
    ) -> None:
        """Takes over the models' networks. An ensemble's default settings are its first model's."""
        if fast and device.type != "cpu":
            raise UsageError(f"--fast is for the CPU, and cannot be used with --device {device}")
        self._device, self._card, self._vocabulary = device, models[0].card, models[0].vocabulary
        self._networks = [model.network.eval().to(device) for model in models]
        with current(device), torch.no_grad():
            backends = [
                choose(activity, network, speed or SpeedConfig(), fast=fast) for network in self._networks
            ]
        fused = backends[0].fused_search if len(backends) == 1 else None
        self._searcher = Searcher([b.stepper for b in backends], fused, self._vocabulary.target, device, fast)
        self._long_lines = LongLines(min(model.card.longest for model in models))
        self._glossary: Glossary | None = None

    @classmethod
    def load(cls, *paths: str | Path, device: str = "auto", fast: bool = False) -> Self:
        """Loads run folders or model folders. `fast` trades a little quality for speed, on the CPU."""
        if not paths:
            raise UsageError("name at least one model")
        chosen = resolve_device("cpu" if fast and device == "auto" else device)
        models = [load_model(path) for path in paths]
        vocabularies = [[(side.model_proto, side.tags) for side in model.vocabulary] for model in models]
        for path, vocabulary in zip(paths, vocabularies, strict=True):
            if vocabulary != vocabularies[0]:
                raise UsageError(
                    f"{paths[0]} and {path} have different vocabularies, so they cannot be an ensemble; "
                    "train its models with one vocab.model"
                )
        return cls(models, chosen, fast=fast)

    def load_weights(self, weights: Mapping[str, Tensor]) -> None:
        """Swaps in new weights for the one model. Captured graphs stay valid."""
        (network,) = self._networks
        with self._searcher.on_device():
            network.load_weights(weights)

    def translate(self, lines: Iterable[str], **options: Any) -> list[str]:
        """The best translation of each line. A blank line stays blank."""
        return list(self.stream(lines, **options))

    def stream(self, lines: Iterable[str], **options: Any) -> Iterator[str]:
        """`translate`, holding only some thousands of lines at a time."""
        return self._run(lines, resolve_options(self._card.search, options), best_texts)

    def search(self, lines: Iterable[str], **options: Any) -> Iterator[list[Translation]]:
        """Up to `n_best` translations of each line, best first, with their pieces and scores."""
        return self._run(lines, resolve_options(self._card.search, options), translations)

    def score(
        self, sources: Iterable[str], targets: Iterable[str], *, tag: str | None = None
    ) -> Iterator[PairScore]:
        """The log-probability of each target, given its source."""
        source_side, target_side = self._vocabulary
        before, tags = default_tag(source_side, tag), set(tag_ids(source_side).values())
        done = 0
        for window in windows(_paired(sources, targets), self._searcher.budget.lines, _pair_size):
            source_ids = source_side.encode([source.strip() for source, _ in window])
            source_ids = [ids if ids and ids[0] in tags else before + ids for ids in source_ids]
            target_ids = target_side.encode_text([target.strip() for _, target in window])
            with self._searcher.on_device():
                scores = score_pairs(self._networks, list(zip(source_ids, target_ids, strict=True)), done + 1)
            yield from scores
            done += len(window)

    def _run(
        self, lines: Iterable[str], options: TranslateOptions, render: Renderer[Result]
    ) -> Iterator[Result]:
        segmenter = Segmenter(self._vocabulary, options, self._glossary_of(options), self._long_lines)
        number = options.first_line

        def plan(window: list[str]) -> Window:
            nonlocal number
            number += len(window)
            return segmenter.segment(window, number - len(window))

        def answer(planned: Window) -> list[list[Hypothesis]]:
            asked = [task for index, task in enumerate(planned.tasks) if index not in planned.settled]
            found = iter(self._searcher.answer(asked, options))
            return [planned.settled.get(index) or next(found) for index in range(len(planned.tasks))]

        def finish(planned: Window, found: list[list[Hypothesis]]) -> list[Result]:
            return render(planned, found, self._vocabulary)

        waiting = windows(_lines(lines), self._searcher.budget.lines, len)
        if self._device.type == "cuda":
            return chain.from_iterable(overlapped(waiting, plan, answer, finish))
        return chain.from_iterable(finish(planned, answer(planned)) for planned in map(plan, waiting))

    def _glossary_of(self, options: TranslateOptions) -> Glossary | None:
        """The last glossary's index is kept, for callers who come one line at a time."""
        terms = read_glossary(options.glossary) if isinstance(options.glossary, Path) else options.glossary
        if not terms:
            return None
        if self._glossary is None or self._glossary.terms != terms:
            self._glossary = Glossary(terms)
        return self._glossary


def _lines(lines: Iterable[str]) -> Iterable[str]:
    if isinstance(lines, str):
        raise UsageError("expected a list of lines, not one string")
    return lines


def _paired(sources: Iterable[str], targets: Iterable[str]) -> Iterator[tuple[str, str]]:
    for count, (source, target) in enumerate(zip_longest(_lines(sources), _lines(targets))):
        if source is None or target is None:
            short, long = ("sources", "targets") if source is None else ("targets", "sources")
            raise UsageError(f"the {short} end after {count:,} lines, and the {long} go on")
        yield source, target


def _pair_size(pair: tuple[str, str]) -> int:
    return len(pair[0]) + len(pair[1])
