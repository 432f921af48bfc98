"""Gives a line in capitals, title case or lower case its usual case, and the translation the line's."""

from collections.abc import Callable
from enum import Enum
from functools import cached_property, lru_cache
from itertools import product

import regex

from nmt.text.languages import language_of
from nmt.text.profile import SideProfile
from nmt.text.subwords import Subwords
from nmt.text.words import LETTER, SHOWN

_UNCASED = "\u10d0-\u10ff\u13a0-\u13f5"  # Unicode gives Georgian and Cherokee a case that their prose lacks
_CASED = rf"[^\P{{Cased}}{_UNCASED}]"
CASED_WORD = regex.compile(rf"{_CASED}(?:{_CASED}|\p{{M}})*")
_CHANGEABLE = regex.compile(f"[^{_UNCASED}]+")
LONGEST_ACRONYM = 5
_LONG_LOWER_WORD = regex.compile(r" \p{Ll}{4}")
_WORD_START = regex.compile(r"(?<![\w'’])\p{Ll}")
_LONG_WORD_START = regex.compile(r"(?<!\S)\p{Ll}(?=\p{Ll}{3,}+(?!\S))")
_FIRST = regex.compile(rf"[\w{SHOWN}]")
_SPACED_WORD = regex.compile(r"(?<!\S)[^\w\s]*+(\p{Cased}+)")


class Case(Enum):
    USUAL = 0
    UPPER = 1
    LOWER = 2
    TITLE = 3
    LOWER_START = 4  # usual, but for its first letter
    UPPER_START = 5  # for a heading, or a model that knows no capitals
    HEADING = 6  # title case that leaves short words alone


class Caser:
    """Of one language."""

    def __init__(self, profile: SideProfile, subwords: Subwords, language: str) -> None:
        self._profile, self._subwords, self._language = profile, subwords, language_of(language)
        self._dotless = self._language in ("tr", "az")
        self._all_lower = profile.characters == profile.characters.lower() != profile.characters.upper()
        self._likeliest = lru_cache(maxsize=10_000)(self._fewest_pieces)

    def usual(self, text: str, has_stop: bool) -> tuple[str, Case]:
        """A sentence as the training text would have it, and how it differed."""
        if not has_stop and label_case(text) in (self._profile.cases or ()):
            return text, Case.USUAL  # the model may know such a label by heart
        if self._all_lower:
            lower = self._lower(text)
            starts_upper = self._first_letter(text, self._lower) != text
            return lower, Case.UPPER if _is_upper(text) else Case.UPPER_START if starts_upper else Case.USUAL
        if text[:1].isupper() and _LONG_LOWER_WORD.search(text):
            return text, Case.USUAL
        case, recased = self._case_of(text, has_stop), text
        if case != Case.USUAL:
            alone = len(CASED_WORD.findall(text)) == 1
            recased = CASED_WORD.sub(lambda word: self._word(word[0], case, alone), text)
        if self._profile.capitalised:
            recased, started = (self._first_letter(each, self.upper) for each in (recased, text))
            if recased == started:
                return recased, Case.USUAL if started == text else Case.LOWER_START
        return recased, Case.USUAL if recased == text else case

    def as_phrase(self, text: str, case: Case) -> tuple[str, Case]:
        """A heading that `usual` has returned, with its first word as it would be inside a sentence."""
        word = CASED_WORD.search(text)
        usual = word and word[0].istitle() and self._usual.get(self._lower(word[0]).casefold())
        lowered = self._first_letter(text, self._lower) if usual and usual.islower() else text
        return lowered, Case.UPPER_START if case == Case.USUAL and word and word[0][0].isupper() else case

    def like(self, text: str, case: Case, first: bool = True) -> str:
        """A translation, or a stretch of one, in the case of its source. `first`: it starts the sentence."""
        if case == Case.UPPER:
            return self.upper(text)
        if case == Case.LOWER:
            return self._lower(text)
        if case == Case.TITLE and self._language in ("en", None):  # few other languages have title case
            return _WORD_START.sub(lambda letter: self.upper(letter[0]), text)
        if case == Case.HEADING:
            text = _LONG_WORD_START.sub(lambda letter: self.upper(letter[0]), text)
        if case in (Case.UPPER_START, Case.TITLE, Case.HEADING) and first:
            return self._first_letter(text, self.upper)
        word = CASED_WORD.search(text) if case == Case.LOWER_START and first else None
        if word and word[0].istitle() and not self._is_name(word[0]):
            return self._first_letter(text, self._lower)
        return text

    def _is_name(self, word: str) -> bool:
        usual = (
            self._usual.get(self._lower(word).casefold(), "")
            if self._usual
            else self._likeliest(word, Case.TITLE)
        )
        return usual[:1].isupper()

    def upper(self, text: str) -> str:
        text = text.replace("i", "İ") if self._dotless else text
        return _CHANGEABLE.sub(lambda run: run[0].upper(), text)

    def _lower(self, text: str) -> str:
        text = (text.replace("I", "ı") if self._dotless else text).replace("İ", "i")
        return _CHANGEABLE.sub(lambda run: run[0].lower(), text)

    def _first_letter(self, text: str, change: Callable[[str], str]) -> str:
        first = _FIRST.search(text)
        return text[: first.start()] + change(first[0]) + text[first.end() :] if first else text

    def _case_of(self, text: str, has_stop: bool) -> Case:
        if not _is_mostly_cased(text):
            return Case.USUAL
        if _is_upper(text):
            return Case.UPPER
        if text.islower():
            return Case.LOWER
        words = _SPACED_WORD.findall(text)
        if len(words) > 1 + has_stop and all(word[0].isupper() for word in words):
            return Case.TITLE
        # A heading may leave its short words alone.
        long = [word for word in words[1:] if len(word) > 3]
        if has_stop or not all(word[0].isupper() for word in (*words[:1], *long)):
            return Case.USUAL
        recased = sum(self._word(word, Case.TITLE, False) != word for word in long)
        return Case.TITLE if recased > 1 else Case.USUAL

    def _word(self, word: str, case: Case, alone: bool) -> str:
        if case == Case.TITLE and not word.istitle():  # an acronym
            return word
        if usual := self._usual.get(self._lower(word).casefold()):
            return usual if case == Case.UPPER or self._lower(usual) == self._lower(word) else word
        if alone and case == Case.UPPER and len(word) <= LONGEST_ACRONYM and self._usual:
            return word
        return self._likeliest(word, case)

    @cached_property
    def _usual(self) -> dict[str, str]:
        return {self._lower(word).casefold(): word for word in self._profile.words}

    def _fewest_pieces(self, word: str, case: Case) -> str:
        """The spelling that the vocabulary knows best. Pieces with low ids are the commoner."""
        spellings = [self._lower(word)]
        if case == Case.UPPER and "ß" in self._profile.characters and 0 < word.count("SS") < 4:
            first, *parts = spellings[0].split("ss")
            choices = product(["ss", "ß"], repeat=len(parts))
            spellings = [
                first + "".join(s + part for s, part in zip(each, parts, strict=True)) for each in choices
            ]
        candidates = [word, *spellings, *(self._first_letter(each, self.upper) for each in spellings)]
        costs = [(len(ids), sum(ids)) for ids in self._subwords.encode_text(candidates)]
        return candidates[costs.index(min(costs))]


def label_case(text: str) -> str:
    """`upper`, `lower`, `title` or `sentence`. Empty if it has no case, or starts with a literal."""
    words, first = _SPACED_WORD.findall(text), _FIRST.search(text)
    if not words or not first or not CASED_WORD.match(first[0]):
        return ""
    if _is_upper(text) or words[0][0].islower():
        return "upper" if words[0][0].isupper() else "lower"
    long = [word for word in words[1:] if len(word) > 3 or word.istitle()]
    return "title" if long and all(word[0].isupper() for word in long) else "sentence"


def _is_upper(text: str) -> bool:
    return text.replace("ß", "").isupper() and sum(map(str.isupper, text)) > 1 and _is_mostly_cased(text)


def _is_mostly_cased(text: str) -> bool:
    """Unlike a Chinese sentence with one Latin acronym."""
    return text.isascii() or 3 * sum(map(len, CASED_WORD.findall(text))) > 2 * len(LETTER.findall(text))
