"""Chooses each translation among the network's and the phrases', by the weights that its run fitted."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property

import numpy as np
import regex

from nmt.errors import UsageError
from nmt.phrases import tokens
from nmt.phrases.evidence import word_probabilities
from nmt.phrases.model import PhraseModel
from nmt.phrases.options import SourceOptions
from nmt.search.hypotheses import Found, Hypothesis, SearchTask
from nmt.search.searcher import Searcher
from nmt.storage.model_folder import TrainedModel
from nmt.storage.ranking import weights_of
from nmt.translate.candidates import PHRASE_CANDIDATES, CandidateWriter, Contest
from nmt.translate.languages import SourceTags
from nmt.translate.options import TranslateOptions
from nmt.translate.postprocess.attention_alignment import overlap, piece_bounds

SENTENCES = 256  # at once, since each has hundreds of options
FAULT = 1.0  # taken from a score for each, on top of their always losing
WORD, NAME_START = regex.compile(r"[\p{L}\p{M}]{4,}"), 4  # letters
PHRASES_ALONE = weights_of({"behind": -1, "from_phrases": 5})


class RankedSearch:
    """Stands between the pipeline and the network's search, which answers whatever phrases cannot."""

    def __init__(self, searcher: Searcher, model: TrainedModel, tags: SourceTags) -> None:
        self.network, self._model, self.ranking = searcher, model, model.ranking()
        self._tag, self._tags = tags.get(self.ranking.tag or "", []), tags
        if self.ranking.choice:
            self.writer  # noqa: B018, a damaged file must fail now

    @cached_property
    def _phrases(self) -> PhraseModel:
        return self._model.phrases()

    @cached_property
    def writer(self) -> CandidateWriter:
        return CandidateWriter(self.network, self._model.vocabulary, self._phrases, self._tag)

    @cached_property
    def exact(self) -> "RankedSearch":
        """Without the fast mode's short cuts. It shares the phrases, whose file may have changed since."""
        exact = copy(self)
        exact.network = self.network.exact()
        vars(exact).pop("writer", None)
        return exact

    def knows(self, word: str) -> bool:
        """Whether its training text had a word, which is in lower case."""
        if self.ranking.choice:
            model = self.writer.model
            return bool(model.source.counts[model.source_ids([word])[0]])
        table, subwords = self._model.word_table(), self._model.vocabulary.source
        is_piece = any(len(ids) == 1 for ids in subwords.encode_text([word, word.title()]))
        return is_piece or not table or bool(table.count(word))

    def misspells(self, source: str, output: str) -> bool:
        """Whether it begins to copy an unknown name, and fails: int8 can turn a near tie between pieces."""
        given, written = set(WORD.findall(source)), set(WORD.findall(output))
        names = {word[:NAME_START].lower(): word.lower() for word in given - written if word[0].isupper()}
        return any(
            (word == name or word not in self._target_words) and not self.knows(name)
            for word in map(str.lower, written - given)
            if (name := names.get(word[:NAME_START]))
        )

    @cached_property
    def _target_words(self) -> set[str]:
        table = self._model.word_table()
        return set(table.target_words if table else ())

    def check(self, options: TranslateOptions) -> None:
        if options.only == "phrases" and not self.ranking.decoder:
            raise UsageError("--only phrases: this model has none; a run folder has them if its run ended")

    def answer(self, tasks: Sequence[SearchTask], options: TranslateOptions) -> Found:
        wanted = options.only == "phrases" or bool(self.ranking.choice and not options.only)
        if not wanted or options.sample:
            return self.network.answer(tasks, options)
        sources = {at: self.writer.source_of(task)[0] for at, task in enumerate(tasks) if self._is_ours(task)}
        ranked = [at for at, source in sources.items() if source.words]
        found: dict[int, list[Hypothesis]] = {}
        for start in range(0, len(ranked), SENTENCES):
            part = ranked[start : start + SENTENCES]
            choices = SourceOptions(self.writer.model, [sources[at] for at in part])
            found.update(zip(part, self._ranked([tasks[at] for at in part], choices, options), strict=True))
        rest = [at for at in range(len(tasks)) if not found.get(at)]
        found.update(zip(rest, self.network.answer([tasks[at] for at in rest], options), strict=True))
        return [found[at] for at in range(len(tasks))]

    def _is_ours(self, task: SearchTask) -> bool:
        """Phrases know no other tag's language, and cannot go on from a prefix."""
        own = [ids for ids in self._tags.values() if task.source[: len(ids)] == ids]
        return max(own, key=len, default=[]) == self._tag and not task.prefix

    def _ranked(self, tasks: list[SearchTask], choices: SourceOptions, options: TranslateOptions) -> Found:
        found: Found = [[] for _ in tasks]
        weights = PHRASES_ALONE
        if self.ranking.choice and not options.only:
            found = self.network.answer(tasks, options.model_copy(update={"n_best": options.beam}))
            weights = np.array(self.ranking.choice.weights)
        count = max(PHRASE_CANDIDATES, options.n_best)
        contests = self.writer.contests(tasks, choices, found, np.array(self.ranking.decoder), count)
        return [best_of(contest, weights, options.n_best) for contest in contests]

    def attention(self, tasks: Sequence[SearchTask], hypotheses: Sequence[Hypothesis]) -> list[np.ndarray]:
        """A translation made of phrases knows its own alignment."""
        written = [at for at, each in enumerate(hypotheses) if not each.origins]
        blocks = iter(
            self.network.attention([tasks[at] for at in written], [hypotheses[at] for at in written])
        )
        pairs = zip(tasks, hypotheses, strict=True)
        return [self._alignment(task, each) if each.origins else next(blocks) for task, each in pairs]

    def _alignment(self, task: SearchTask, hypothesis: Hypothesis) -> np.ndarray:
        """As attention: (T, S), with the end marks."""
        assert hypothesis.origins
        (words, phrases), (source, spans) = hypothesis.origins, self.writer.source_of(task)
        places = np.arange(len(spans))
        inside = (phrases[:, :1] <= places) & (places < phrases[:, 1:])
        links = inside * (word_probabilities(self.writer.model, source.words, words).sum(2) + 1e-3) ** 2
        sides = self._model.vocabulary
        rows = overlap(tokens.spans_when_joined(words), piece_bounds(sides.target, hypothesis.tokens))
        columns = overlap(spans, piece_bounds(sides.source, task.source[len(self._tag) :]))
        weights = np.zeros((len(hypothesis.tokens) + 1, len(task.source) + 1), np.float32)
        weights[:-1, len(self._tag) : -1] = rows.T @ links @ (columns / columns.sum(1, keepdims=True).clip(1))
        weights[weights.sum(1) == 0, -1] = 1
        return weights / weights.sum(1, keepdims=True)


def best_of(contest: Contest, weights: np.ndarray, count: int) -> list[Hypothesis]:
    """Scores are for each source word, which makes them of a size with the network's own."""
    size = contest.words + 1
    scores = contest.features @ weights / size
    order = np.lexsort((-scores, contest.faults))[:count].tolist()
    falling = np.minimum.accumulate((scores - FAULT * contest.faults)[order]).tolist()
    return [
        contest.contenders[at].hypothesis._replace(
            score=score, evidence=(contest.features[at] / size).tolist()
        )
        for at, score in zip(order, falling, strict=True)
    ]
