"""Whether each side of a pair is in its own language, in the other side's, or in neither.

Letters raise a suspicion, and only words confirm it: a line on a new subject has odd letters too.
Arrays are (side, pair), or (side, language, pair); language 0 is the sources'.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Indel

from nmt.alignment.line_arrays import STEM
from nmt.cleaning.character_model import CharacterModel, Spelling, spellings_of
from nmt.cleaning.reasons import Reason
from nmt.formats.reader import Pair
from nmt.spans.parser import markup, parse
from nmt.text.units import LineShape, ends_in_stops, shape_of
from nmt.text.words import TOKEN

ORIENTING_ROUNDS, TRIMMING_ROUNDS = 6, 2
TRIMMED = 0.1  # the least typical lines are left out at first, or a third language would come to look usual
LONG_LINES = 0.75  # the quantile of length past which a line gains no more weight
SURE = 15.0  # nats by which a line, or a swapped pair, must lean to the other language
CLEAR_LEAN = 0.4  # of a usual line's, for each letter
COPIED = 0.9  # the share of a pair's letters that are in words which both sides have
FEWEST_WORDS = 3  # that speak against a line; fewer may be a name or a label
FOREIGN_SHARE = 0.7  # of its words that its language lacks
# A foreign letter's surprisal is this far above the usual, in nats and in spreads.
SLACK, SLACK_SPREADS = 0.6, 2.0
ODD_WORD, DAMPING = 4.0, 0.25  # past this much, a word's surprisal counts less: any language has odd words
STRANGE = 15.0  # what is left of a line's surprisal then, if it is foreign
FEWEST_LETTERS = 3000  # with fewer on a side, any unusual line looks foreign
WORD_PAIRS = 500  # enough to tell a word list by
TO_OWN = np.array([[1], [-1]])


class Verdicts(NamedTuple):
    reasons: np.ndarray
    swapped: np.ndarray


def turned(pairs: Sequence[Pair], swapped: np.ndarray) -> list[Pair]:
    return [(pair[1], pair[0]) if turn else pair for pair, turn in zip(pairs, swapped.tolist(), strict=True)]


class SideLanguages:
    def __init__(self, sample: Sequence[Pair], leading: np.ndarray) -> None:
        """Most of the `leading` pairs of the sample run in the right direction."""
        texts = spellings_of(sample)
        # One language on both sides, as in correcting spelling: then a copy is no fault.
        differing = _copied_share(texts)[[source != target for source, target in sample]]
        self.alike = np.count_nonzero(differing > 0.5) > len(differing) / 2 or _are_respelled(sample)
        swapped = self._find_swapped(texts, leading)
        letters = _oriented(np.stack([text.letters for text in texts]), swapped)
        chosen = np.ones(letters.shape, bool)
        for _ in range(TRIMMING_ROUNDS + 1):
            surprisals = _oriented(self._learn(texts, swapped, chosen), swapped)
            rates = surprisals[[0, 1], [0, 1]] / np.maximum(letters, 1)
            leans = (surprisals[:, 1] - surprisals[:, 0]) * TO_OWN / np.maximum(letters, 1)
            usual_rates, self._leans = _medians(rates, letters), _medians(leans, letters)
            atypical = np.stack([rates - usual_rates, self._leans - leans]) * np.sqrt(letters)
            chosen = (atypical <= np.quantile(atypical, 1 - TRIMMED, axis=2, keepdims=True)).all(0)
        spreads = _medians(np.abs(rates - usual_rates), letters) / 0.67
        self._foreign_rates = (usual_rates + np.maximum(SLACK, SLACK_SPREADS * spreads)).ravel()
        self._foreign_rates[letters.sum(1) < FEWEST_LETTERS] = 1e6
        self._distinct = np.mean((leans > 0).all(0)) > 0.5 and self._leans.min() > 0.3
        self._sample = turned(sample, swapped)

    def judge(self, pairs: Sequence[Pair]) -> Verdicts:
        reasons = np.zeros(len(pairs), np.uint8)
        if self.alike:
            return Verdicts(reasons, np.zeros(len(pairs), bool))
        texts = spellings_of(pairs)
        leans, strange = self._letters_of(texts)
        swapped = (leans < 0).all(0) & (leans.sum(0) < -SURE)
        foreign = np.where(swapped, strange[[0, 1], [1, 0]], strange[[0, 1], [0, 1]])
        for side, row in np.argwhere(foreign).tolist():
            if self._is_foreign(_own_stems(pairs[row], side), side ^ int(swapped[row])):
                reasons[row] = Reason.THIRD_LANGUAGE
        clear = np.maximum(SURE, CLEAR_LEAN * self._leans[::-1] * [text.letters for text in texts])
        for side, row in np.argwhere((leans < -clear) & ~swapped).tolist():
            if self._is_in(_own_stems(pairs[row], side), 1 - side):
                reasons[row] = Reason.UNTRANSLATED
        for row in np.flatnonzero(_copied_share(texts) >= COPIED).tolist():
            if self._needs_translating(pairs[row][0]):
                reasons[row] = Reason.UNTRANSLATED
        return Verdicts(reasons, swapped & (reasons == Reason.NONE))

    def are_backwards(self, pairs: Sequence[Pair]) -> bool:
        """As a whole, which tells even of words that are too short to tell alone."""
        if self.alike or not pairs:
            return False
        leans = self._letters_of(spellings_of(pairs))[0]
        return bool((leans.sum(1) < -SURE).all() and np.sign(leans.sum(0)).sum() < 0)

    def _letters_of(self, texts: Sequence[Spelling]) -> tuple[np.ndarray, np.ndarray]:
        """How far each line leans to its own side's language, and whether it is strange to each language."""
        scores = np.array([[self._scores(text, language) for language in (0, 1)] for text in texts])
        return (scores[:, 1, 0] - scores[:, 0, 0]) * TO_OWN * self._distinct, scores[:, :, 1] > STRANGE

    @cached_property
    def _counts(self) -> list[Counter[str]]:
        """Of each language's stems, but for those that mostly strange lines have."""
        strange, counts = self._letters_of(spellings_of(self._sample))[1], []
        for side in (0, 1):
            usual, odd = Counter[str](), Counter[str]()
            for stems, rows in ((usual, ~strange[side, side]), (odd, strange[side, side])):
                text = " ".join(pair[side] for pair in compress(self._sample, rows.tolist()))
                for word, count in Counter(text.lower().split()).items():
                    for token in TOKEN.findall(word):
                        stems[token[:STEM]] += count
            counts.append(Counter({stem: count for stem, count in usual.items() if 2 * count > odd[stem]}))
        return counts

    def _is_foreign(self, stems: set[str], language: int) -> bool:
        unknown = sum(stem not in self._counts[language] for stem in stems)
        return unknown > FEWEST_WORDS and unknown > FOREIGN_SHARE * len(stems)

    def _is_in(self, stems: set[str], language: int) -> bool:
        """A name is in both."""
        own, other = self._counts[language], self._counts[1 - language]
        known = sum(own[stem] > 2 * other[stem] for stem in stems)
        return known >= FEWEST_WORDS and 2 * known > len(stems)

    def _needs_translating(self, line: str) -> bool:
        """As against a name, a label or a code, which may rightly be the same on both sides."""
        stems = _stems(line)
        if len(stems) >= FEWEST_WORDS and ends_in_stops([line]):
            return True
        return not line.istitle() and (self._is_in(stems, 0) or self._is_in(stems, 1))

    def _find_swapped(self, texts: Sequence[Spelling], leading: np.ndarray) -> np.ndarray:
        swapped, chosen = np.zeros_like(leading), np.stack([leading, leading])
        for _ in range(ORIENTING_ROUNDS):
            surprisals = self._learn(texts, swapped, chosen)
            before, swapped = swapped, ((surprisals[:, 1] - surprisals[:, 0]) * TO_OWN).sum(0) < 0
            if chosen.all() and np.mean(before != swapped) < 0.05:
                break
            chosen[:] = True
        return ~swapped if np.mean(swapped[leading]) > 0.5 else swapped

    def _learn(self, texts: Sequence[Spelling], swapped: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """Learns each language from its `chosen` lines, and gives all surprisals."""
        learned = np.stack([chosen & [~swapped, swapped], chosen & [swapped, ~swapped]])
        self._models = [CharacterModel(*zip(texts, learned[:, language], strict=True)) for language in (0, 1)]
        return np.array(
            [
                [text.lines.sums(self._models[each].surprisal(text, own[each])) for each in (0, 1)]
                for text, own in zip(texts, learned, strict=True)
            ]
        )

    def _scores(self, text: Spelling, language: int) -> tuple[np.ndarray, np.ndarray]:
        """Each line's surprisal, and how strange it is."""
        surprisal = self._models[language].surprisal(text)
        excess = surprisal - self._foreign_rates[language] * text.words.lengths
        damped = np.minimum(excess, ODD_WORD + DAMPING * (excess - ODD_WORD))
        return text.lines.sums(surprisal), text.lines.sums(damped)


def _stems(line: str) -> set[str]:
    """Placeholders and markup are in no language."""
    return {token[:STEM] for token in TOKEN.findall(parse(line, [markup]).text.lower()) if token[0].isalpha()}


def _own_stems(pair: Pair, side: int) -> set[str]:
    return _stems(pair[side]) - _stems(pair[1 - side])


def _are_respelled(sample: Sequence[Pair]) -> bool:
    """Words and their other forms, as in inflection."""
    some = sample[:WORD_PAIRS]
    similar = sum(Indel.normalized_similarity(source, target) > 0.5 for source, target in some)
    return similar > 0.8 * len(some) and shape_of([source for source, _ in some]) is not LineShape.TEXT


def _copied_share(texts: Sequence[Spelling]) -> np.ndarray:
    everything = texts[0].all_letters + texts[1].all_letters
    return (everything - texts[0].letters - texts[1].letters) / np.maximum(everything, 1)


def _oriented(by_side: np.ndarray, swapped: np.ndarray) -> np.ndarray:
    return np.where(swapped, by_side[::-1], by_side)


def _medians(values: np.ndarray, letters: np.ndarray) -> np.ndarray:
    """Long lines say more, up to a point: a few lines of French hold as many letters as much Chinese."""
    weights = np.minimum(letters, np.quantile(letters, LONG_LINES, axis=1, keepdims=True)) + 1e-9
    return np.quantile(values, 0.5, axis=1, keepdims=True, weights=weights, method="inverted_cdf")
