"""The network's translations and the phrases', side by side, with the features that they are ranked by."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from nmt.backends.native.phrases import choose_decoder
from nmt.config.schema import MAX_PIECES
from nmt.phrases import tokens
from nmt.phrases.evidence import weigh
from nmt.phrases.model import PhraseModel
from nmt.phrases.options import RARE, GivenPhrase, PhraseSource, SourceOptions
from nmt.search.hypotheses import Found, Hypothesis, SearchTask
from nmt.search.searcher import Searcher
from nmt.text.subwords import Vocabulary

PHRASE_CANDIDATES = 16
LEAST_LOG_PROBABILITY = -8.0  # of a piece: the network cannot judge a word that it has hardly seen


@dataclass
class Contender:
    hypothesis: Hypothesis
    text: str
    words: list[str]
    from_network: bool = False
    behind: float | None = None  # the phrases' best, by their own score; None if they did not write it


@dataclass
class Contest:
    """One sentence's candidates."""

    contenders: list[Contender]
    features: np.ndarray  # (contenders, len(FEATURES))
    faults: np.ndarray  # of each: unknown names that it lacks, and whether it loops. The fewest always win
    words: int  # in the source


class CandidateWriter:
    def __init__(
        self, searcher: Searcher, vocabulary: Vocabulary, model: PhraseModel, tag: list[int]
    ) -> None:
        self._searcher, self._vocabulary, self.model, self._tag = searcher, vocabulary, model, tag
        self.decode = choose_decoder()

    def source_of(self, task: SearchTask) -> tuple[PhraseSource, list[tuple[int, int]]]:
        """Its words and terms, and where each word is in its text."""
        source, target = self._vocabulary
        if not task.terms:
            words, spans = tokens.split_with_spans(source.decode([task.source[len(self._tag) :]])[0])
            return PhraseSource(words), spans
        ends = [end for term in task.terms for end in (term.start, term.end)]
        *before, text = source.decode([task.source[len(self._tag) : end] for end in (*ends, None)])
        words, spans = tokens.split_with_spans(text, sorted(map(len, before)))
        bounds = (
            np.searchsorted([start for start, _ in spans], list(map(len, before))).reshape(-1, 2).tolist()
        )
        texts = map(tokens.split, target.decode([term.pieces for term in task.terms]))
        terms = [GivenPhrase(start, end, text) for (start, end), text in zip(bounds, texts, strict=True)]
        return PhraseSource(words, [term for term in terms if term.start < term.end and term.words]), spans

    def contests(
        self,
        tasks: Sequence[SearchTask],
        options: SourceOptions,
        found: Found,
        weights: np.ndarray,
        count: int,
    ) -> list[Contest]:
        """Between what the network has `found` and up to `count` candidates made of phrases."""
        texts = iter(self._vocabulary.target.decode([each.tokens for own in found for each in own]))
        fields = [
            {
                text: Contender(each, text, tokens.split(text), True)
                for each, text in zip(own, texts, strict=False)
            }
            for own in found
        ]
        self._add_phrases(fields, options, weights, count)
        contenders = [list(field.values()) for field in fields]
        self._force(tasks, [[each for each in own if not each.from_network] for own in contenders])

        sources = [source.words for source in options.sources]
        evidence = weigh(self.model, sources, [[each.words for each in own] for own in contenders])
        rare = options.text.sums(self.model.source.counts[options.text.tokens] <= RARE)
        return [
            Contest(
                own, np.hstack([counted, _features(own, unknown)]), self._faults(task, own, names), len(words)
            )
            for task, own, counted, unknown, names, words in zip(
                tasks, contenders, evidence, rare.tolist(), options.names, sources, strict=True
            )
        ]

    def _add_phrases(
        self, fields: list[dict[str, Contender]], options: SourceOptions, weights: np.ndarray, count: int
    ) -> None:
        paths = options.best_paths(self.decode, weights, count)
        scores, origins, lines = (
            options.features(paths) @ weights,
            options.origins(paths),
            options.written(paths),
        )
        behind = (scores[paths.sentences.searchsorted(paths.sentences)] - scores).tolist()
        texts = list(map(tokens.join, lines))
        encoded = self._vocabulary.target.encode_text(texts)
        for at, (sentence, text, ids) in enumerate(
            zip(paths.sentences.tolist(), texts, encoded, strict=True)
        ):
            if 0 < len(ids) < MAX_PIECES:
                new = Contender(
                    Hypothesis(ids, (), 0.0, origins=(lines[at], origins.row(at))), text, lines[at]
                )
                kept = fields[sentence].setdefault(text, new)
                kept.behind = behind[at] if kept.behind is None else kept.behind

    def _force(self, tasks: Sequence[SearchTask], contenders: list[list[Contender]]) -> None:
        forced = self._searcher.force(tasks, [[each.hypothesis.tokens for each in own] for own in contenders])
        for own, values in zip(contenders, forced, strict=True):
            for each, log_probabilities in zip(own, values, strict=True):
                each.hypothesis = each.hypothesis._replace(log_probabilities=log_probabilities)

    def _faults(self, task: SearchTask, contenders: list[Contender], names: list[str]) -> np.ndarray:
        lacking = [sum(name not in each.text for name in names) for each in contenders]
        # The network's own were searched within the limits.
        looping = [
            not each.from_network and self._searcher.loops(task, each.hypothesis) for each in contenders
        ]
        return np.add(lacking, looping)


def _features(contenders: list[Contender], unknown: int) -> np.ndarray:
    """Those of `FEATURES` that follow the counts' evidence."""
    grams = [{*each.words, *pairwise(each.words)} for each in contenders]
    first_of_phrases = next((at for at, each in enumerate(contenders) if each.behind == 0), 0)
    rows = [
        (
            np.maximum(each.hypothesis.log_probabilities, LEAST_LOG_PROBABILITY).sum(),
            len(each.hypothesis.tokens),
            each.from_network * len(each.words) / 10,
            each.behind is not None,
            each.behind or 0,
            unknown * each.from_network,
            len(own & grams[first_of_phrases if each.behind is None else 0]),
        )
        for each, own in zip(contenders, grams, strict=True)
    ]
    return np.array(rows, float).reshape(len(contenders), -1)
