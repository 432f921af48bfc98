"""Reasons to doubt a translated sentence."""

import logging
import re
from collections import Counter
from itertools import pairwise

from nmt.alignment.word_table import WordTable
from nmt.spans.kinds import Kind
from nmt.text.negation import NegationCheck
from nmt.text.profile import TextProfile, WordProfile
from nmt.text.units import tags_in
from nmt.text.words import UNSPACED_CHARACTER
from nmt.translate.postprocess.literal_search import Located

log = logging.getLogger(__name__)

FIRST_LINES = 5  # that a summary names
MEANINGS = {
    "unreadable": "text that the model cannot read, left as it is",
    "unseen_characters": "characters that the model has not seen",
    "unseen_symbols": "symbols or tags that the model has not seen",
    "unusual_input": "a line of another form than the model's words had",
    "number": "a number that the model lost or made up",
    "term": "a term or name that the model lost",
    "placeholder": "a placeholder or address that the model lost or moved",
    "untranslated": "a source word whose translation is missing",
    "repetition": "repetition",
    "length": "a length far from the expected",
    "length_cap": "a translation that was cut off at --max-ratio",
    "too_long": "a sentence too long for the model, translated in parts",
    "low_confidence": "low confidence",
}
LENGTH_FACTOR, LENGTH_SLACK = 1.8, 12  # the slack is in characters, and spares short lines
PIECES_FACTOR, PIECES_SLACK = 2.2, 4  # for a model that does not know its ratio
SHORT_REPEAT, LONGEST_REPEAT = 4, 8  # words
_NAMES = {Kind.NUMBER: "number", Kind.PLACEHOLDER: "placeholder", Kind.NAME: "term", Kind.TERM: "term"}


class Checker:
    def __init__(self, profile: TextProfile, table: WordTable | None, langs: tuple[str, str]) -> None:
        self._negation = NegationCheck(langs)
        self._profile, self._seen = profile, frozenset(profile.source.characters) | {" "}
        self._table, self._symbols = table, frozenset(profile.of_words.symbols if profile.of_words else ())

    def of_text(self, source: str, output: str, pieces: tuple[int, int], terms: str) -> dict[str, str]:
        """What the model read and wrote, in so many pieces. `terms` are what it read for literals."""
        found = {"unseen_characters": self._unseen(source, terms)}
        if self._profile.of_words:
            found |= self._of_word(source, self._profile.of_words)
        elif self._profile.source.lines != "words":
            found["untranslated"] = self._untranslated(source, output, terms)
            found["repetition"] = (
                repeated if (repeated := _repeated(output)) and not _repeated(source) else ""
            )
            found["length"] = self._odd_length(source, output, pieces)
        return {name: detail for name, detail in found.items() if detail}

    def _unseen(self, source: str, terms: str) -> str:
        if self._seen.issuperset(source):
            return ""
        return "".join(
            each for each in dict.fromkeys(source) if each not in self._seen and each not in terms
        )[:20]

    def _untranslated(self, source: str, output: str, terms: str) -> str:
        lost = self._negation.lost(source, output)
        if self._table:
            lost = lost + self._table.untranslated(source, output)
        return ", ".join(word for word in {word.lower(): word for word in lost}.values() if word not in terms)

    def _odd_length(self, source: str, output: str, pieces: tuple[int, int]) -> str:
        if ratio := self._profile.length_ratio:
            expected, ours = len(source) * ratio, len(output)
            factor, slack = LENGTH_FACTOR, LENGTH_SLACK * min(ratio, 1)
        else:
            (expected, ours), factor, slack = pieces, PIECES_FACTOR, PIECES_SLACK
        usual = 1 / factor <= (ours + slack) / (expected + slack) <= factor
        return "" if usual else f"{ours / max(expected, 1):.1f} times the expected"

    def _of_word(self, source: str, usual: WordProfile) -> dict[str, str]:
        found, tokens, tags = {}, source.split(), tags_in(source)
        if unseen := [each for each in (tokens if usual.spaced else tags) if each not in self._symbols]:
            found["unseen_symbols"] = " ".join(list(dict.fromkeys(unseen))[:20])
        if usual.always_tagged and not tags:
            found["unusual_input"] = "no tag"
        elif (words := len(tokens) - len(tags)) > usual.most_words * (2 if usual.spaced else 1):
            found["unusual_input"] = f"{words:,} {'symbols' if usual.spaced else 'words'}"
        return found


def of_spans(located: Located, strays: list[str]) -> dict[str, str]:
    """What was lost has been put back, but perhaps in the wrong place."""
    lists: dict[str, list[str]] = {}
    for slot in located.missing:
        lists.setdefault(_NAMES[slot.span.kind], []).append(slot.span.target)
    for stray in strays:
        lists.setdefault("number", []).append(stray)
    if located.reordered:
        lists.setdefault("placeholder", []).append("the order of the unnumbered ones")
    return {name: ", ".join(items) for name, items in lists.items()}


class WarningSummary:
    """Of a whole text, in memory that does not grow with it."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._first: dict[str, list[tuple[int, str]]] = {}

    def add(self, line: int, warnings: dict[str, str]) -> None:
        for name, detail in warnings.items():
            self._counts[name] += 1
            if self._counts[name] <= FIRST_LINES:
                self._first.setdefault(name, []).append((line, detail))

    def log(self, lines: int) -> None:
        for name, count in self._counts.most_common():
            (line, detail), *others = self._first[name]
            places = [f"line {line} ({detail[:60]!r})", *(str(line) for line, _ in others)]
            if count > FIRST_LINES:
                places.append("...")
            log.warning(f"{MEANINGS[name]}, in {count:,} of {lines:,} lines: {', '.join(places)}")


def _repeated(text: str) -> str | None:
    """A few words three times running, or more of them twice."""
    spaced = text.isascii() or not UNSPACED_CHARACTER.search(text)
    words = text.lower().replace(",", "").rstrip(".!?").split() if spaced else re.findall(r"\w", text)
    if len(set(words)) > len(words) - 2 or len(set(pairwise(words))) == len(words) - 1:
        return None
    for size in range(1, min(LONGEST_REPEAT, len(words) // 2) + 1):
        run = 0
        for index in range(size, len(words)):
            run = run + 1 if words[index] == words[index - size] else 0
            if run >= (size if size > SHORT_REPEAT else 2 * size):
                return (" " if spaced else "").join(words[index - size + 1 : index + 1])
    return None
