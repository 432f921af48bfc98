"""Repairs a near match, by merging its translation with the machine's translation of the line.

Where the two differ, the person's words stay if they translate what both sources share. Otherwise the
machine's do, since the sources differ there.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Indel

from nmt.spans import frames
from nmt.spans.access_keys import with_key, without_key
from nmt.spans.kinds import Kind
from nmt.spans.number_words import number_words
from nmt.text.casing import Case, Caser, label_case
from nmt.text.languages import any_language_of
from nmt.text.negation import negations_of
from nmt.translate.memory.pair_alignment import PairAligner, Word, joined, words_of
from nmt.translate.memory.units import Unit

WORTH_KEEPING = 0.7  # the links from a stretch to shared source words, below which the machine's is taken
AT_THE_STALE = 0.7  # the pull of the words that fresh ones replace, beside that of the alignment


class Pair(NamedTuple):
    """The match, or the line with the machine's translation."""

    source: list[Word]
    target: list[Word]


class Linked(NamedTuple):
    """A word of one of the translations."""

    word: Word
    links: np.ndarray  # to each word that the sources share
    is_own: bool  # it stands for what only its own source has
    is_edited: bool  # or it goes with such a word, and the other translation lacks it


class Repairer:
    def __init__(self, aligner: PairAligner, caser: Caser, langs: tuple[str, str]) -> None:
        self._aligner, self._caser = aligner, caser
        self._number_words = [number_words(any_language_of(lang)) for lang in langs]
        self._negations = list(map(negations_of, langs))

    def repaired(self, unit: Unit, line: str, translation: str, trust: float) -> str | None:
        """None if it cannot be done safely. With more `trust`, more stretches are mended, not replaced."""
        texts, keys = zip(*map(without_key, (*unit[:2], line, translation)), strict=True)
        old, human, new, written = map(words_of, texts)
        was_upper, is_upper = (label_case(text) == "upper" for text in texts[::2])
        if not (old and human and new and written) or was_upper > is_upper:
            return None
        machine = Pair(new, self._lowered(written, new))
        match = _with_literals(Pair(old, self._lowered(human, old)), machine)
        merged = [each.word for each in self._merged(match, machine, trust)]
        if not merged or not self._is_sound(match, machine, merged):
            return None
        if is_upper > was_upper:
            merged = [w._replace(text=self._caser.upper(w.text)) if w.is_text else w for w in merged]
        elif _has_capital(human if _has_capital(old) == _has_capital(new) else written):
            merged = self._with_first(merged, Case.UPPER_START)
        return with_key(joined(merged), key) if (key := keys[2] and (keys[1] or keys[2])) else joined(merged)

    def _lowered(self, target: list[Word], source: list[Word]) -> list[Word]:
        """Its first word may not stay first. One that the source has too is a name."""
        at = _first(target)
        is_name = at is not None and any(word.text == target[at].text for word in source)
        return target if is_name else self._with_first(target, Case.LOWER_START)

    def _with_first(self, words: list[Word], case: Case) -> list[Word]:
        if (at := _first(words)) is None:
            return words
        first = words[at]._replace(text=self._caser.like(words[at].text, case))
        return [*words[:at], first, *words[at + 1 :]]

    def _merged(self, match: Pair, machine: Pair, trust: float) -> list[Linked]:
        """Stretch by stretch, and else, as where the two are in different orders, in one replacement."""
        shared, anchors = _shared(match.source, machine.source), _shared(match.target, machine.target)
        old, new = (
            self._linked(pair, shared[:, at], anchors[:, at]) for at, pair in enumerate((match, machine))
        )
        if not old or not new:
            return []
        # A machine that has most of the person's words is good enough here to write whole stretches.
        differing = 2 - 4 * len(shared) / (len(match.source) + len(machine.source))
        splices = len(anchors) <= (trust - differing) * sum(not each.is_edited for each in old)
        splices |= _bag(match.source) == _bag(machine.source)
        stretches = list(pairwise([(-1, -1), *anchors.tolist(), (len(old), len(new))]))
        pairs = [(old[start + 1 : end], new[first + 1 : last]) for (start, first), (end, last) in stretches]
        edits = [
            tuple(any(each.is_edited and each.word.is_text for each in side) for side in pair)
            for pair in pairs
        ]
        # One run of words goes, and the one for it comes somewhere else.
        if (True, False) in edits and (False, True) in edits and len(_runs(old)) == 1 == len(_runs(new)):
            return _replaced(old, new) if splices else []
        merged: list[Linked] = []
        for (human, written), (_, (end, last)) in zip(pairs, stretches, strict=True):
            anchor = old[end : end + 1]
            if any(each.is_edited for each in (*human, *written)):
                is_worth_it = sum(each.links.sum() for each in human if not each.is_edited) >= WORTH_KEEPING
                human = _spliced(human, written) if splices and is_worth_it else written
                anchor = [
                    each._replace(word=each.word._replace(space=new[last].word.space)) for each in anchor
                ]
            merged += human + anchor
        return merged

    def _linked(self, pair: Pair, shared: np.ndarray, anchors: np.ndarray) -> list[Linked]:
        """Empty if a word that only its source has may be a negation, and is not seen to be translated."""
        links, expected = self._aligner.links(*pair)
        if not self._negations[0]:
            is_unseen = ((links * expected).sum(0) < 0.5) & [word.is_text for word in pair.source]
            if np.delete(is_unseen, shared).any():
                return []
        to_shared = links[:, shared]
        shares = to_shared.sum(1)
        is_own, is_loose = (links.sum(1) - shares > 0.5).tolist(), (shares < 0.5).tolist()
        is_edited = list(is_own)
        for at in anchors.tolist():
            is_edited[at] = is_loose[at] = False
        # A word without a link, such as an article, goes with its neighbour.
        for at, neighbour in (*pairwise(range(len(links))), *pairwise(reversed(range(len(links))))):
            is_edited[neighbour] |= is_edited[at] and is_loose[neighbour]
        return list(map(Linked, pair.target, to_shared, is_own, is_edited))

    def _is_sound(self, match: Pair, machine: Pair, merged: list[Word]) -> bool:
        """Whatever the sources differ in must show, and markup must be whole."""
        old, new, human, result = map(_bag, (match.source, machine.source, match.target, merged))
        if (old - new and not human - result) or (new - old and not result - human):
            return False
        facts = [self._facts(each, side) for side, each in (*enumerate(match), (0, machine.source))]
        if self._facts(merged, 1) + facts[0] != facts[1] + facts[2]:
            return False
        return all(
            order(merged) == order(machine.target)
            or (order(merged), order(match.source)) == (order(match.target), order(machine.source))
            for order in (_tags, _frames)
        )

    def _facts(self, words: list[Word], side: int) -> Counter[str]:
        """Its markup, numbers and negations."""
        text, negation = joined(words).lower(), self._negations[side]
        facts = Counter(word.value for word in words if word.value)
        facts.update(map(str, self._number_words[side].values(text)))
        facts["not"] = len(negation.findall(text)) if negation else 0
        return facts


def _shared(one: Sequence[Word], other: Sequence[Word]) -> np.ndarray:
    """(N, 2): the places of the words in their longest common subsequence."""
    blocks = Indel.opcodes([w.key for w in one], [w.key for w in other]).as_matching_blocks()
    return np.array([(b.a + step, b.b + step) for b in blocks for step in range(b.size)], int).reshape(-1, 2)


def _with_literals(match: Pair, machine: Pair) -> Pair:
    """The line's numbers, placeholders and tags in the places of the match's, if they correspond."""
    old, new = ([word for word in pair.source if word.value] for pair in (match, machine))
    if not old or [*map(_role, old)] != [*map(_role, new)]:
        return match
    twins = {one.value: other for one, other in zip(old, new, strict=True)}
    if any(twins[one.value].key != other.key for one, other in zip(old, new, strict=True)):
        return match
    written = {word.value: word for word in machine.target}  # a number has the target's separators
    changed = {w.value for w in old if w.key != twins[w.value].key}.intersection(
        word.value for word in match.target
    )

    def swapped(word: Word, forms: dict[str, Word]) -> Word:
        twin = twins[word.value] if word.value in changed else None
        return forms.get(twin.value, twin)._replace(space=word.space) if twin else word

    return Pair(
        [swapped(word, {}) for word in match.source], [swapped(word, written) for word in match.target]
    )


def _spliced(old: list[Linked], new: list[Linked]) -> list[Linked]:
    """Each run of fresh words goes where the words around it are most in the machine's order."""
    twins = np.array([[one.links @ other.links for other in new] for one in old])
    inserted, place = [list[Linked]() for _ in range(len(old) + 1)], 0
    for run in _runs(new):
        order = np.append(0, (twins[:, : run.start].sum(1) - twins[:, run.start :].sum(1)).cumsum())
        order[:-1] += [AT_THE_STALE * each.is_edited for each in old]
        order[-1 if run.start else 0] += 0.01  # settles ties
        place += int(order[place:].argmax())
        inserted[place] += new[run]
    kept = [[] if each.is_edited else [each] for each in old]
    return [each for fresh, own in zip(inserted, [*kept, []], strict=True) for each in (*fresh, *own)]


def _replaced(old: list[Linked], new: list[Linked]) -> list[Linked]:
    """Empty unless the stale words stand together."""
    stale = [at for at, each in enumerate(old) if each.is_own]
    first, *fresh = [each for each in new if each.is_own]
    first = first._replace(word=first.word._replace(space=old[stale[0]].word.space))
    return (
        [*old[: stale[0]], first, *fresh, *old[stale[-1] + 1 :]] if stale[-1] - stale[0] < len(stale) else []
    )


def _runs(words: list[Linked]) -> list[slice]:
    """Of those that are edited."""
    edges = np.flatnonzero(np.diff([False, *(each.is_edited for each in words), False]))
    return [slice(*each) for each in edges.reshape(-1, 2).tolist()]


def _role(word: Word) -> Kind:
    """Of a number or markup."""
    return word.span.kind if word.span else Kind.PLACEHOLDER


def _bag(words: list[Word]) -> Counter[str]:
    return Counter(word.key for word in words if word.is_text)


def _tags(words: list[Word]) -> list[str]:
    """And the placeholders that a program fills in order."""
    return [w.text for w in words if w.span and (w.span.ordered or w.span.kind != Kind.PLACEHOLDER)]


def _frames(words: list[Word]) -> list[str]:
    return [word.text for word in words if word.text in frames.MARKS + frames.SINGLE_QUOTES]


def _first(words: list[Word]) -> int | None:
    """The place of the word that a capital falls on, unless a number or a placeholder takes it."""
    for at, word in enumerate(words):
        if word.is_text or (word.value and _role(word) == Kind.PLACEHOLDER):
            return at if word.is_text else None
    return None


def _has_capital(words: list[Word]) -> bool:
    return (at := _first(words)) is None or words[at].text[0].isupper()
