"""Counts a run's phrases, and fits on its validation set how to choose between them and the network."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from statistics import mode
from typing import NamedTuple, TypeVar

import numpy as np

from nmt.arrays.store import TokenCorpus
from nmt.data.encode import decoded_pairs, tag_ids
from nmt.formats.reader import Pair
from nmt.phrases import tokens
from nmt.phrases.learning import PhraseLearner
from nmt.phrases.model import PhraseModel
from nmt.phrases.options import SourceOptions
from nmt.phrases.private_words import TokenPair
from nmt.phrases.table import STARTING_WEIGHTS, Feature
from nmt.scoring.overlap import chrf_of, merit, overlap_counts
from nmt.search.hypotheses import Hypothesis, SearchTask
from nmt.search.options import SearchOptions
from nmt.search.searcher import Searcher
from nmt.storage.model_folder import TrainedModel
from nmt.storage.ranking import Confidence, Ranking, RankingChoice, signs_of, weights_of
from nmt.text.repetition import TargetHabits
from nmt.text.special import BACK_TRANSLATED
from nmt.text.subwords import Vocabulary
from nmt.translate.candidates import PHRASE_CANDIDATES, CandidateWriter, Contest
from nmt.translate.ranking import PHRASES_ALONE, best_of

log = logging.getLogger(__name__)

MOST_PIECES = 1_500_000  # of source, that phrases are counted from
LONGEST_PAIR = 100  # words on a side
FEWEST_LINES, MOST_LINES = 8, 1500  # of validation
TUNING_LINES, TUNING_CANDIDATES, TUNING_ROUNDS = 800, 25, 4
CLEAR_GAIN = 0.5, 0.03  # over the network alone, in points and as a share, to be worth the time
LUCK = 100  # points, over the number of lines, by which fitted weights must beat the phrases' own choice
WARNED_SHARE, LEAST_WARNED = 0.1, 0.5  # of validation lines, but none with this confidence
LEAST_LENGTH = 0.92  # of the references'
RIDGE = 10.0
CAUTION = 6.0  # times as much that too high a confidence costs as too low a one
STEPS, RATE = 100, 0.2  # of minimum-risk training
PULL = 10.0  # towards the starting weights; divided by the number of sentences
# Fitting finds what is best near its start, so it starts from trusting each of the two.
STARTS = (
    {"behind": -1.0, "from_phrases": 2.0, "network": 0.1, "pieces": 0.2},
    {"from_network": 1.0, "network": 0.8, "pieces": 0.8, "backward_words": 0.3},
)

Item = TypeVar("Item")


class Fitted(NamedTuple):
    ranking: Ranking
    phrases: PhraseModel | None = None


class ScoredCandidates(NamedTuple):
    """Those of one sentence."""

    features: np.ndarray  # (candidates, F)
    counts: np.ndarray  # (candidates, 3, ORDERS)

    def best_counts(self, weights: np.ndarray) -> np.ndarray:
        return self.counts[(self.features @ weights).argmax()]


class RankingFitter:
    def __init__(self, model: TrainedModel, searcher: Searcher, valid: Sequence[Pair]) -> None:
        """Each source of `valid` starts with its tag. Phrases are for the commonest one."""
        self._vocabulary, self._searcher, known = model.vocabulary, searcher, model.profile().tags
        tags = [first if (first := source.partition(" ")[0]) in known else None for source, _ in valid]
        self._unfitted = Ranking(steps=model.card.steps, tag=mode(tags))
        self._tag = tag_ids(self._unfitted.tag, model.vocabulary)
        own = [pair for pair, tag in zip(valid, tags, strict=True) if tag == self._unfitted.tag]
        texts = [(source.removeprefix(self._unfitted.tag or "").strip(), target) for source, target in own]
        pairs = spaced([pair for pair in texts if _fits(*pair)], MOST_LINES)
        sources = model.vocabulary.source.encode_text([source for source, _ in pairs])
        self._tasks = [SearchTask(self._tag + ids) for ids in sources]
        self._references = [target for _, target in pairs]
        beam = model.card.search.beam
        options = SearchOptions(**model.card.search.model_dump(), n_best=beam, max_ratio=model.card.max_ratio)
        self._found = searcher.answer(self._tasks, options) if len(pairs) >= FEWEST_LINES else []
        if self._found and (longer := self._with_right_length(searcher.habits)) != searcher.habits:
            searcher.habits = longer
            self._found = searcher.answer(self._tasks, options)

    def _with_right_length(self, habits: TargetHabits) -> TargetHabits:
        """A weak network stops early. Raises the least length until its output would be long enough."""
        best = [own[0].tokens for own in self._found]
        written = sum(map(len, self._vocabulary.target.decode(best)))
        wanted = sum(map(len, best)) * LEAST_LENGTH * sum(map(len, self._references)) / max(written, 1)
        for _ in range(100):
            floors = (habits.shortest_for(task.source) for task in self._tasks)
            if sum(map(max, map(len, best), floors)) >= wanted:
                break
            habits = replace(habits, least_ratio=habits.least_ratio * 1.02)
        return habits

    def fit(self, corpora: Sequence[TokenCorpus], earlier: Sequence[Ranking] = ()) -> tuple[Fitted, Fitted]:
        """For the run folder, and for the model folder that is safe to share.

        The `earlier` two were fitted on the same lines and nearly the same pairs, so their weights are kept.
        """
        if not self._found:
            log.info(f"No phrases are used: that takes at least {FEWEST_LINES} validation lines")
            return Fitted(self._unfitted), Fitted(self._unfitted)
        best = [own[0] for own in self._found]
        texts = self._vocabulary.target.decode([each.tokens for each in best])
        counts = np.concatenate(list(map(overlap_counts, ([text] for text in texts), self._references)))
        plain = self._unfitted.model_copy(update={"confidence": self._confidence(best, counts)})
        own = [each for each in corpora if each.tag in (plain.tag, BACK_TRANSLATED)]
        pairs = training_pairs(own, self._vocabulary) if not earlier or earlier[0].choice else []
        if not pairs:
            return Fitted(plain), Fitted(plain)
        learner = PhraseLearner(pairs, list(map(tokens.split, self._references)))
        if earlier:
            private, public = (
                plain.model_copy(update={"decoder": each.decoder, "choice": each.choice}) for each in earlier
            )
            whole = Fitted(private, learner.whole())
            return whole, Fitted(public, learner.shareable() if public.choice else None)
        alone = float(merit(counts.sum(0)))
        to_beat = alone + max(CLEAR_GAIN[0], CLEAR_GAIN[1] * alone)
        whole = self._fitted(plain, learner.whole(), STARTING_WEIGHTS, TUNING_ROUNDS, to_beat)
        if whole.ranking.choice:
            shared = self._fitted(plain, learner.shareable(), np.array(whole.ranking.decoder), 2, to_beat)
            if shared.ranking.choice:
                return whole, shared
        return whole, Fitted(plain)

    def _fitted(
        self, plain: Ranking, model: PhraseModel, start: np.ndarray, rounds: int, to_beat: float
    ) -> Fitted:
        writer = CandidateWriter(self._searcher, self._vocabulary, model, self._tag)
        sources = [writer.source_of(task)[0] for task in self._tasks]
        tuning = SourceOptions(model, spaced(sources, TUNING_LINES))
        decoder = tune_decoder(writer, tuning, spaced(self._references, TUNING_LINES), start, rounds)
        options = SourceOptions(model, sources)
        contests = writer.contests(self._tasks, options, self._found, decoder, PHRASE_CANDIDATES)
        choice = self._choice(contests, to_beat)
        return Fitted(plain.model_copy(update={"decoder": decoder.tolist(), "choice": choice}), model)

    def _choice(self, contests: list[Contest], to_beat: float) -> RankingChoice | None:
        """None unless weights fitted on each half of the lines clearly win on the other."""
        scored = list(map(_scored, contests, self._references))
        trials = [_cross_validated(scored, weights_of(start)) for start in STARTS]
        unfitted = float(merit(np.sum([each.best_counts(PHRASES_ALONE) for each in scored], axis=0)))
        held_out, weights = max(trials, key=lambda trial: trial[0])
        if held_out < unfitted + LUCK / len(scored):
            held_out, weights = unfitted, PHRASES_ALONE
        if held_out < to_beat:
            return None
        chosen = [best_of(contest, weights, 1)[0] for contest in contests]
        counts = np.array([each.best_counts(weights) for each in scored])
        return RankingChoice(weights=weights.tolist(), confidence=self._confidence(chosen, counts))

    def _confidence(self, chosen: Sequence[Hypothesis], counts: np.ndarray) -> Confidence:
        """Expectile regression of each line's chrF: the worst lines show by their risk, not their mean."""
        rows = [
            [*signs_of(task.source, each.tokens, list(each.log_probabilities)), *each.evidence]
            for task, each in zip(self._tasks, chosen, strict=True)
        ]
        signs, scores = np.array(rows), chrf_of(counts)
        centre, spread = signs.mean(0), signs.std(0) + 1e-3
        scaled, costs = np.column_stack([(signs - centre) / spread, np.ones(len(signs))]), np.ones(len(signs))
        ridge = RIDGE * np.diag([1] * len(spread) + [0])
        for _ in range(10):
            fitted = np.linalg.solve(scaled.T * costs @ scaled + ridge, scaled.T * costs @ scores)
            costs = np.where(scaled @ fitted > scores, CAUTION, 1) * 2 / (CAUTION + 1)
        weights = fitted[:-1] / spread
        bias = fitted[-1] - centre @ weights
        low = min(np.quantile(scaled @ fitted, WARNED_SHARE), LEAST_WARNED)
        return Confidence(weights=weights.tolist(), bias=bias, low=low)


def training_pairs(corpora: Sequence[TokenCorpus], vocabulary: Vocabulary) -> list[TokenPair]:
    """As words, each pair once."""
    texts = dict.fromkeys(decoded_pairs(corpora, vocabulary, MOST_PIECES))
    return [(tokens.split(source), tokens.split(target)) for source, target in texts if _fits(source, target)]


def _fits(source: str, target: str) -> bool:
    return all(0 < len(tokens.split(side)) <= LONGEST_PAIR for side in (source, target))


def tune_decoder(
    writer: CandidateWriter, options: SourceOptions, references: list[str], start: np.ndarray, rounds: int
) -> np.ndarray:
    """The rounds' n-best lists are pooled, as in Och (2003). A round may overshoot, so the best counts."""
    weights = prior = _with_right_length(writer, options, references, start)
    pools: list[dict[bytes, tuple[np.ndarray, np.ndarray]]] = [{} for _ in references]
    tried = []
    for number in range(rounds + 1):
        paths = options.best_paths(writer.decode, weights, TUNING_CANDIDATES if number < rounds else 1)
        texts, features = list(map(tokens.join, options.written(paths))), options.features(paths)
        bounds = paths.sentences.searchsorted(np.arange(len(references) + 1)).tolist()
        owns = list(map(slice, bounds, bounds[1:]))
        counts = [
            overlap_counts(texts[own], reference) for own, reference in zip(owns, references, strict=True)
        ]
        tried.append((merit(np.sum([each[0] for each in counts], axis=0)), weights))
        if number < rounds:
            for pool, own, found in zip(pools, owns, counts, strict=True):
                pool.update(
                    {row.tobytes(): (row, each) for row, each in zip(features[own], found, strict=True)}
                )
            scored = [ScoredCandidates(*map(np.array, zip(*pool.values(), strict=True))) for pool in pools]
            weights = fit_weights(scored, weights, prior)
    return max(tried, key=lambda trial: trial[0])[1]


def _with_right_length(
    writer: CandidateWriter, options: SourceOptions, references: list[str], weights: np.ndarray
) -> np.ndarray:
    """Bisects the reward for a word, since one n-best list shows too few lengths to find it."""
    weights, options = weights.copy(), SourceOptions(writer.model, spaced(options.sources, 150))
    wanted = sum(map(len, spaced(references, 150)))
    for step in (2, 1, 0.5, 0.25, 0.125):
        lines = options.written(options.best_paths(writer.decode, weights, 1))
        weights[Feature.WORDS] += step if sum(len(tokens.join(line)) for line in lines) < wanted else -step
    return weights


def fit_weights(sentences: Sequence[ScoredCandidates], start: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Minimum risk (Smith and Eisner 2006): raises the expected merit of a draw by the scores' softmax."""
    sizes = np.array([len(each.features) for each in sentences])
    firsts, owners = sizes.cumsum() - sizes, np.repeat(np.arange(len(sizes)), sizes)
    features = np.concatenate([each.features - each.features.mean(0) for each in sentences])
    spread = features.std(0) + 0.1 * features.std() + 1e-9
    features = (features / spread).astype(np.float32)
    counts = np.concatenate([each.counts for each in sentences], dtype=np.float32)
    shape, counts = counts.shape[1:], counts.reshape(len(counts), -1)
    nudges = np.eye(counts.shape[1]).reshape(-1, *shape)

    weights, prior = start * spread, prior * spread
    mean, square = np.zeros_like(weights), 0.0
    for step in range(STEPS):
        scores = features @ weights.astype(np.float32)
        chances = np.exp((scores - np.maximum.reduceat(scores, firsts)[owners]).clip(-30))
        chances /= np.add.reduceat(chances, firsts)[owners]
        expected = (chances @ counts).reshape(shape).astype(np.float64)
        gains = counts @ (merit(expected + nudges) - merit(expected)).astype(np.float32)
        gains -= np.add.reduceat(chances * gains, firsts)[owners]
        gradient = (chances * gains) @ features - PULL / len(sizes) * (weights - prior)
        mean, square = 0.8 * mean + 0.2 * gradient, 0.95 * square + 0.05 * gradient**2
        weights = weights + RATE * (1 - step / STEPS) * mean / (np.sqrt(square) + 1e-12)
    return weights / spread


def _cross_validated(scored: list[ScoredCandidates], start: np.ndarray) -> tuple[float, np.ndarray]:
    """The merit of each half's weights on the other half, and their mean."""
    halves = [fit_weights(scored[half::2], start, start) for half in (1, 0)]
    counts = np.sum([each.best_counts(halves[at % 2]) for at, each in enumerate(scored)], axis=0)
    return float(merit(counts)), np.mean(halves, axis=0)


def _scored(contest: Contest, reference: str) -> ScoredCandidates:
    """Only those with the fewest faults can win."""
    rows = np.flatnonzero(contest.faults == contest.faults.min())
    texts = [contest.contenders[row].text for row in rows]
    return ScoredCandidates(contest.features[rows], overlap_counts(texts, reference))


def spaced(items: Sequence[Item], most: int) -> list[Item]:
    """Evenly, because a file's first lines are often its shortest or all from one text."""
    return [items[at * len(items) // most] for at in range(most)] if len(items) > most else list(items)
