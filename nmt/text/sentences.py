"""Where sentences end."""

import re
from collections.abc import Iterator
from functools import lru_cache

import regex
import sentencex

from nmt.text.languages import language_of
from nmt.text.profile import SCRIPT_STOPS, SideProfile
from nmt.text.words import CLOSERS, HIDDEN, SHOWN

TERMINALS = "".join(regex.findall(r"[\p{Sentence_Terminal}…།\u037e]", "".join(map(chr, range(0x80, 0x3100)))))
TERMINALS += ".!?！？｡"
UNSPACED_TERMINALS = "。！？｡།"  # these end a sentence with no space after them
LONGEST_WORD = 40
# These write "3rd" as "3.". A language that is not known might.
ORDINAL_DOTS = {*"bs cs da de et eu fi fo hr hu is lb lv nb nn no pl sk sl sr tr".split(), ""}  # noqa: SIM905
_WORD_BEFORE = regex.compile(r"(?r)[\w.]*\Z")
_WORD_AFTER = regex.compile(rf"[^\w{SHOWN}]{{0,{LONGEST_WORD}}}+(\w+|{SHOWN})?")
_SCRIPTS = {stop: regex.compile(f"[{scripts}]") for stop, scripts in SCRIPT_STOPS.items()}
_WITHOUT_STOPS = regex.compile(r"[\p{Thai}\p{Lao}\p{Tibetan}]")
_GLUED_WORD = regex.compile(r"\p{Lu}\p{Ll}*+(?=[\s,!?]|\.?$|\.\s)")
_OWN_STOP = regex.compile(f"[{''.join(scripts for stop, scripts in SCRIPT_STOPS.items() if stop in '।።။។')}]")


class SentenceSplitter:
    """The rules are the same for every language. Abbreviations come from the corpus, and from sentencex."""

    def __init__(self, profile: SideProfile, language: str) -> None:
        self._language = language_of(language) or language[:3].lower()
        self._ordinal_dots = (language_of(language) or "") in ORDINAL_DOTS
        self._usual = frozenset(profile.words)
        self._abbreviations, self._starters = frozenset(profile.abbreviations), frozenset(profile.starters)
        terminals = re.escape(f"{TERMINALS};" if self._language == "el" else TERMINALS)
        closers = re.escape(CLOSERS) + HIDDEN
        self.may_end = re.compile(rf"[{terminals}].").search
        self._end = re.compile(rf"(?P<marks>[{terminals}]++)[{closers}]*+(?: [»›](?!\w))?(?P<space>\s?)")

    def ends(self, text: str) -> Iterator[int]:
        """Inside a normalised text, before the space that follows each."""
        has_capitals = text != text.lower()
        for found in self._end.finditer(text):
            marks, end = found["marks"], found.start("space")
            if end == len(text):
                return
            if marks[-1] in UNSPACED_TERMINALS:
                yield end - (text[end - 1] in "“‘")  # in Chinese these open the next
            elif found["space"] or marks[-1] > "ࣿ" and marks[-1] != "…":
                after = _WORD_AFTER.match(text, end)
                following = after and after[1] or ""
                if not (has_capitals and following[:1].islower()) and self._is_end(text, found, following):
                    yield end
            elif self._lacks_space(text, found):
                yield end

    def _lacks_space(self, text: str, found: re.Match[str]) -> bool:
        """As in `runs.The`, and unlike `Math.Round` or `St.Gallen`."""
        before = _WORD_BEFORE.search(text[max(found.start() - LONGEST_WORD, 0) : found.start()])
        after = _GLUED_WORD.match(text, found.end())
        if not after or not before or not before[0][-1:].islower() or "." in before[0]:
            return False
        is_word = after[0] in self._starters or (before[0].islower() and len(before[0]) > 2)
        return found["marks"] != "." or is_word and not self._may_be_shortened(before[0].lower())

    def _is_end(self, text: str, found: re.Match[str], following: str) -> bool:
        marks, start = found["marks"], found.start()
        if marks[-1] not in ".…":
            return True
        before = _WORD_BEFORE.search(text[max(start - LONGEST_WORD, 0) : start])
        word = before[0].lower() if before else ""
        if marks == "." and len(word) <= 2 and word.isdecimal():
            starts = following in self._starters or (following.istitle() and following.lower() in self._usual)
            return starts or not self._ordinal_dots
        return following in self._starters or (marks == "." and not self._may_be_shortened(word))

    def _may_be_shortened(self, word: str) -> bool:
        return (
            (len(word) == 1 and word.isalpha())  # an initial
            or ("." in word and max(map(len, word.split("."))) <= 2)
            or (len(word) <= 4 and _OWN_STOP.match(word) is not None)
            or word in self._abbreviations
            or (word.isalpha() and _is_abbreviation(word, self._language))
        )


def stop_for(text: str) -> str:
    """That of its script. Empty if that has none."""
    own = (stop for stop, script in _SCRIPTS.items() if script.search(text))
    return "" if _WITHOUT_STOPS.search(text) else next(own, ".")


@lru_cache(maxsize=10_000)
def _is_abbreviation(word: str, language: str) -> bool:
    return any(len(sentencex.segment(language, f"Xxx {form}. Xxx")) == 1 for form in (word, word.title()))
