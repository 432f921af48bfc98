"""Where words start and end, in scripts with and without spaces."""

import re

import regex

from nmt.text.subwords import Subwords

# Thai, Lao, Tibetan, Myanmar, Khmer; Chinese and Japanese with their punctuation and full-width forms.
UNSPACED = r"\u0e00-\u109f\u1780-\u17ff\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff"
# Accents, Hebrew and Arabic vowel marks, and the Indic scripts, whose vowel signs `\w` leaves out.
MARKS = r"\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff"

UNSPACED_CHARACTER = re.compile(f"[{UNSPACED}]")
WORD_CHARACTER = re.compile(rf"[^\W{UNSPACED}]|[{MARKS}]")
NEXT_BYTE = re.compile("<0x[89AB].>")  # a piece that is any byte of a character but its first

CLOSERS = "\"'”’“‘»«›‹)]}」』）】》"  # may follow a sentence's last mark
CJK = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\u3001-\u303f\uff01-\uff65]")
LETTER = regex.compile(r"\p{L}")
# A token is a word, with what cannot be seen inside it, or any other character with its marks.
SPACED_LETTER = rf"[^\W{UNSPACED}]"
TOKEN = regex.compile(rf"{SPACED_LETTER}+(?:\p{{Cf}}+{SPACED_LETTER}+)*|[^\s\p{{Cf}}]\p{{M}}*")

# Noncharacters that mark where something was lifted out of a line. The model reads a stand-in for the first.
SHOWN, HIDDEN = "\ufdd0", "\ufdd1"


def gap_between(before: str, after: str) -> str:
    """What stands between two sentences: a space, unless their script has none."""
    unspaced = UNSPACED_CHARACTER.match(before[-1:]) and UNSPACED_CHARACTER.match(after[:1])
    return "" if unspaced or not before or not after else " "


def gap_between_sentences(before: str, after: str) -> str:
    """Chinese and Japanese have none. Thai has no spaces between words, but one between sentences."""
    return "" if CJK.match(before.rstrip(CLOSERS)[-1:]) or not before or not after else " "


def inside_word(target: Subwords) -> list[bool]:
    """Whether each piece goes on with the word before: a letter or digit, or a character's next byte."""
    after_letter, ids = target.encode_text(["a"])[0], range(len(target))
    start = len(target.decode([after_letter])[0])
    texts = target.decode([[*after_letter, id] for id in ids])
    return [
        bool(WORD_CHARACTER.match(texts[id], start) or NEXT_BYTE.fullmatch(target.piece(id))) for id in ids
    ]
