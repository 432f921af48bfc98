"""Brings text into the form that a model was trained on: Unicode form, spaces and invisible marks."""

import re
import unicodedata
from collections.abc import Container

import regex

from nmt.text.profile import UNSEEABLE, SideProfile
from nmt.text.words import HIDDEN, SHOWN

JOINERS = "\u200c\u200d"  # they change words, so once seen is enough to keep them
LOOK_ALIKES = {
    **dict.fromkeys("‘’‚‛ʼ′´`‹›", "'"),
    **dict.fromkeys("“”„‟«»″", '"'),
    **dict.fromkeys("‐‑‒–—―−", "-"),
}
_MAY_COMBINE = regex.compile(r"[\p{M}\u1100-\u11ff]")  # marks, and the letters that make up Korean syllables
_SPACE_BETWEEN_WORDS = re.compile(r"(?<=[^\W\d]|[,.!?:;])[^\S ](?=[^\W\d])")


class Normaliser:
    def __init__(self, profile: SideProfile) -> None:
        self.form, self.seen = profile.form, frozenset(profile.characters) | {" ", SHOWN, HIDDEN}
        self._marks = {*profile.marks, *self.seen.intersection(JOINERS)} - {"\t"}
        self._spaces = {mark for mark in self._marks if mark.isspace()}
        # Text of these alone, with single spaces, is normal as it stands.
        self.plain = frozenset(
            character
            for character in self.seen - {SHOWN, HIDDEN}
            if unicodedata.is_normalized(self.form or "NFC", character)
            and not _MAY_COMBINE.match(character)
            and (character == " " or not UNSEEABLE.match(character))
        )

    def __call__(self, text: str) -> str:
        if not self.plain.issuperset(text):
            text = UNSEEABLE.sub(lambda found: _kept_or_blank(found[0], self._marks), text)
            if self.form or not self.seen.issuperset(text):
                text = unicodedata.normalize(self.form or "NFC", text)
            if self._spaces:  # such as French has before a colon
                text = re.sub(r"\s{2,}", " ", _SPACE_BETWEEN_WORDS.sub(" ", text))
        return (re.sub("  +", " ", text) if "  " in text else text).strip()

    def familiar(self, text: str) -> str:
        """With what the model has seen in the place of a curly quote, a ligature or a full-width letter."""
        if self.seen.issuperset(text):
            return text
        return text.translate(
            {ord(character): self._nearest(character) for character in set(text) - self.seen}
        )

    def _nearest(self, character: str) -> str:
        if unicodedata.category(character) == "No":  # ² is not 2
            return character
        compatible = unicodedata.normalize("NFKD" if self.form == "NFD" else "NFKC", character)
        for other in (LOOK_ALIKES.get(character), compatible):
            if other and " " not in other and self.seen.issuperset(other):
                return other
        return character


def _kept_or_blank(mark: str, kept: Container[str]) -> str:
    return mark if mark in kept else " " if mark.isspace() else ""


def canonical(text: str) -> str:
    """One spelling for texts that look the same, whatever the model."""
    if text.isprintable() and "\ufe0f" not in text and "  " not in text:
        return unicodedata.normalize("NFC", text.strip())
    text = UNSEEABLE.sub(lambda found: _kept_or_blank(found[0], JOINERS), text)
    return " ".join(unicodedata.normalize("NFC", text).split())
