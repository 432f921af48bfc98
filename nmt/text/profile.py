"""What a model's training text was like, so that new text can be brought into the same form."""

import unicodedata
from collections.abc import Collection
from typing import Literal

import regex
from pydantic import BaseModel

from nmt.text.repetition import TargetHabits
from nmt.text.subwords import WORD_START, Subwords, Vocabulary

UNSEEABLE = regex.compile(r"[\p{Cf}\p{Cc}\p{Cs}\p{Z}\p{Variation_Selector}\u034f]")  # spaces too
RARE = 0.05  # a habit with fewer exceptions than this is the text's own
COMMON_PIECES = 500  # of a vocabulary, the first that were learned
FEW_NUMBERS = 1 / 400  # of a vocabulary's pieces
SCRIPT_STOPS = {
    "。": r"\p{Han}\p{Hiragana}\p{Katakana}",
    "।": r"\p{Devanagari}\p{Bengali}\p{Gurmukhi}\p{Oriya}",
    "።": r"\p{Ethiopic}",
    "։": r"\p{Armenian}",
    "۔": r"\p{Arabic}",
    "။": r"\p{Myanmar}",
    "។": r"\p{Khmer}",
}
CHARACTER_HABITS = TargetHabits(twice=60, thrice=20, stutters=True)

Form = Literal["NFC", "NFD"]
LineKind = Literal["words", "sentences", "paragraphs"]  # models of characters count as models of words


class SideProfile(BaseModel):
    """Of one language's lines."""

    form: Form | None = None  # None if both are in use
    characters: str = ""
    marks: str = ""  # the unusual spaces and invisible marks that it really uses
    lines: LineKind = "sentences"
    capitalised: bool = False  # lines start with a capital
    stop: str | None = None  # what ends a line: nothing if empty, and the script's own stop if None
    inner_dots: bool = True  # its sentences have dots inside, after abbreviations or ordinals
    words: list[str] = []  # each in its usual case, inside a sentence
    starters: list[str] = []  # capitalised words that surely start a sentence
    abbreviations: list[str] = []  # in lower case, without the last dot
    # None in a model that was stored without them, until it is `completed`.
    inner_marks: str | None = (
        None  # the frames, colons and dashes that its lines often hold, as English has them
    )
    endings: list[str] | None = None  # the punctuation that they often end in
    quotes: list[str] | None = None  # its usual pair, if it has one
    initial_apostrophes: bool = False  # its words may start with one, so it has no single quotes
    cases: list[str] | None = None  # those of `label_case` that its lines without a stop often have


class WordProfile(BaseModel):
    """Of the sources of a model of words, which reads each line whole."""

    spaced: bool  # it reads symbols, and not characters
    symbols: list[str]  # or tags
    most_words: int  # in a line, beside its tags
    always_tagged: bool

    def building_on(self, earlier: "WordProfile") -> "WordProfile":
        return WordProfile(
            spaced=self.spaced,
            symbols=sorted({*self.symbols, *earlier.symbols}),
            most_words=max(self.most_words, earlier.most_words),
            always_tagged=self.always_tagged and earlier.always_tagged,
        )


class TextProfile(BaseModel):
    source: SideProfile
    target: SideProfile
    knows_phrases: bool = False  # it was also trained on words and phrases, in their case inside a sentence
    keeps_numbers: bool = True  # False for a model of words that spells them out, say
    copies_names: bool = True  # it was taught to copy words that it does not know
    copies_long_numbers: bool = True
    spelled: dict[str, list[str]] = {}  # the target's words for small numbers, if a stored model has any
    decimal_mark: str | None = None  # the source's
    separators: dict[str, list[str]] = {}  # what becomes of `decimal ,` and the like; the commonest first
    stand_ins: int = 0  # how many of those for placeholders it has learned
    label_cases: dict[str, str] = {}  # by the case of a source without a stop, the one that its target has
    zero: str | None = None  # of the target's digits, if they are not the source's
    length_ratio: float | None = None  # of characters, target to source
    tags: list[str] = []  # also those that are spelled in ordinary pieces
    always_tagged: bool = False
    of_words: WordProfile | None = None
    habits: TargetHabits | None = None  # None if they were not counted
    is_shareable: bool = False  # it, and the word table beside it, are without rare names and numbers

    def habits_of(self, target: Subwords) -> TargetHabits:
        return self.habits or (TargetHabits() if target.units == "subwords" else CHARACTER_HABITS)

    def building_on(self, earlier: "TextProfile") -> "TextProfile":
        """For a fine-tuned model, which still knows its earlier text."""

        def joined(new: SideProfile, old: SideProfile) -> SideProfile:
            lists = {
                name: getattr(old, name) + getattr(new, name)
                for name in ("words", "starters", "abbreviations")
            }
            characters = "".join(sorted({*old.characters, *new.characters}))
            return new.model_copy(update=lists | {"characters": characters})

        words, earlier_words = self.of_words, earlier.of_words
        return self.model_copy(
            update={
                "of_words": words.building_on(earlier_words) if words and earlier_words else words,
                "source": joined(self.source, earlier.source),
                "target": joined(self.target, earlier.target),
                "spelled": earlier.spelled | self.spelled,
                "decimal_mark": self.decimal_mark or earlier.decimal_mark,
                "separators": earlier.separators | self.separators,
                "stand_ins": max(self.stand_ins, earlier.stand_ins),
                "tags": list(dict.fromkeys(earlier.tags + self.tags)),
                "always_tagged": self.always_tagged and earlier.always_tagged,
            }
        )


def form_of(texts: Collection[str]) -> Form | None:
    beyond_ascii = [text for text in texts if not text.isascii()]
    decomposed = sum(not unicodedata.is_normalized("NFC", text) for text in beyond_ascii)
    composed = sum(not unicodedata.is_normalized("NFD", text) for text in beyond_ascii)
    return "NFC" if decomposed <= RARE * composed else "NFD" if composed <= RARE * decomposed else None


def guess_profile(vocabulary: Vocabulary) -> TextProfile:
    """What a vocabulary alone can tell, for a model that has no profile."""
    source = _guess_side(vocabulary.source)
    target = source if vocabulary.shared else _guess_side(vocabulary.target)
    numbers = sum(len(piece) > 1 and piece[-1].isdecimal() for piece in text_pieces(vocabulary.source))
    return TextProfile(
        source=source,
        target=target,
        copies_names=False,
        # A vocabulary that merges no digits tells nothing.
        copies_long_numbers=not 0 < numbers < FEW_NUMBERS * len(vocabulary.source),
        tags=list(vocabulary.source.tags),
    )


def completed(profile: TextProfile, vocabulary: Vocabulary) -> TextProfile:
    """With guesses for what was not counted when it was stored."""
    if profile.source.endings is not None:
        return profile
    source, target = map(_completed_side, (profile.source, profile.target), vocabulary)
    cases = (
        {"lower": "lower", "sentence": "sentence", "title": "sentence"}
        if source.cases and target.capitalised
        else {}
    )
    return profile.model_copy(update={"source": source, "target": target, "label_cases": cases})


def _completed_side(side: SideProfile, subwords: Subwords) -> SideProfile:
    early = map(subwords.piece, filter(subwords.is_text, range(min(len(subwords), 3 * COMMON_PIECES))))
    is_punctuated = (
        not set("".join(piece for piece in early if len(piece) > 1)).isdisjoint('"“«(') and side.inner_dots
    )
    guesses = {
        "inner_marks": "\"'([{:;-" if is_punctuated else "",
        "endings": [".", "?", "!", *([":", "...", ",", ";"] if side.stop == "" else [])],
        "quotes": ['"', '"'] if set(side.characters).intersection('"“«') == {'"'} else [],
        "cases": ["lower", "sentence", "title"] if side.stop == "" else [],
    }
    return side.model_copy(update=guesses)


def text_pieces(subwords: Subwords) -> list[str]:
    return [subwords.piece(id) for id in range(len(subwords)) if subwords.is_text(id)]


def _guess_side(subwords: Subwords) -> SideProfile:
    pieces = text_pieces(subwords)
    merged = [piece for piece in pieces if len(piece) > 1]
    words = [piece[1:] for piece in merged if piece[0] == WORD_START and piece[1:].isalpha()]
    known, capitals = set(words), sum(word[0].isupper() for word in words)
    return SideProfile(
        form=form_of(pieces),
        characters="".join(sorted(set("".join(pieces).replace(WORD_START, " ")))),
        marks="".join(sorted(set(UNSEEABLE.findall("".join(merged))))),
        capitalised=0.02 * len(words) < capitals < 0.9 * len(words),
        stop=" ." if f"{WORD_START}." in merged[:COMMON_PIECES] else None,
        starters=[w for w in words[:COMMON_PIECES] if len(w) > 2 and w.istitle() and w.lower() in known],
    )
