"""The way of a line up to the search: lift out, normalise, split, answer without the model, restore case."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate

import regex

from nmt.text.casing import Case, Caser
from nmt.text.languages import language_of
from nmt.text.normalising import Normaliser
from nmt.text.numbers import english_ordinal
from nmt.text.profile import SCRIPT_STOPS, SideProfile, TextProfile
from nmt.text.sentences import TERMINALS, SentenceSplitter
from nmt.text.subwords import LINE_BREAKS, Subwords
from nmt.text.words import CLOSERS, HIDDEN, LETTER, SHOWN, UNSPACED_CHARACTER
from nmt.translate.cutting import sentence_cuts
from nmt.translate.memory import TranslationMemory
from nmt.translate.preprocess.placeholders import PLACE, Kind, Lifted, Lifter, dull_characters

LONGEST_HEADING = 3  # words; a line this short without a stop is no sentence, and gets none
_SCRIPTS = {stop: regex.compile(f"[{scripts}]") for stop, scripts in SCRIPT_STOPS.items()}
_WITHOUT_STOPS = regex.compile(r"[\p{Thai}\p{Lao}\p{Tibetan}]")


@dataclass(slots=True)
class SourceSentence:
    text: str  # normalised, with one character in the place of each lifted item
    lifted: Sequence[Lifted]
    start: int  # in the line's text
    gap: str | None = None  # before it; None for the target language's own
    answer: str | None = None  # if it needs no model
    usual: str = ""  # in the training text's case
    case: Case = Case.USUAL
    unstopped: bool = False  # it lacks the final stop that the training text has, and so must its translation
    stop: str = ""  # that it is given
    cut_from: int = 0  # the pieces of the too long sentence that this is a part of

    def as_given(self) -> str:
        return put_back(self.text, (item.text for item in self.lifted))


@dataclass(slots=True)
class SourceLine:
    given: str  # without its tag
    tagged: bool
    skeleton: str = ""  # after lifting
    text: str = ""  # and normalising
    lifted: Sequence[Lifted] = ()
    sentences: list[SourceSentence] = field(default_factory=list)
    tag: Sequence[int] = ()
    cut_from: int = 0  # the pieces of its longest sentence, if that is too long for the model

    def word_counter(self, normalise: Normaliser) -> Callable[[int], int]:
        """From a place in `text` to the number of its word in the line as it was given."""
        unchanged = self.text == self.skeleton
        kept = [number for number, word in enumerate(self.skeleton.split()) if unchanged or normalise(word)]
        starts = [word.start() for word in re.finditer(r"\S+", self.text)]
        places = [place.start() for place in PLACE.finditer(self.text)]
        inner = [0, *accumulate(len(f"a{item.text}a".split()) - 1 for item in self.lifted)]

        def count(at: int) -> int:
            word = kept[min(max(bisect_right(starts, at), 1), len(kept)) - 1]
            return self.tagged + word + inner[bisect_left(places, at)]

        return count


class Preparer:
    """Knows a model's source language."""

    def __init__(self, profile: TextProfile, subwords: Subwords, langs: tuple[str, str]) -> None:
        self._knows_phrases, self._into_english = profile.knows_phrases, language_of(langs[1]) == "en"
        self.profile = side = profile.source
        self.normalise = Normaliser(side)
        self.caser, self.splitter = Caser(side, subwords, langs[0]), SentenceSplitter(side, langs[0])
        self.is_ordinary: Callable[[str], object]
        self.is_ordinary = _ordinary(dull_characters(self.normalise.plain), side).fullmatch

    def line(self, given: str, tagged: bool, lift: Lifter, memory: TranslationMemory | None) -> SourceLine:
        line = SourceLine(given if given.isprintable() else LINE_BREAKS.sub(" ", given), tagged)
        core = line.given.strip()
        if memory and (answer := memory.exact(core)):
            line.sentences = [SourceSentence("", (), 0, answer=answer)]
            return line
        line.skeleton, line.lifted = lift(core)
        line.text = self.normalise(line.skeleton)
        ends = self.ends(line.text, line.lifted, self.profile.lines == "sentences")
        line.sentences = self.divided(SourceSentence(line.text, line.lifted, 0), ends, memory)
        if all(part.answer is not None and part.answer == part.as_given() for part in line.sentences):
            line.sentences = [SourceSentence("", (), 0, answer=core)]  # a copy, and not even normalised
        return line

    def ends(self, text: str, lifted: Sequence[Lifted], at_stops: bool) -> list[int]:
        """Where sentences end inside a text."""
        ends: set[int] = set()
        if lifted:
            items = iter(lifted)
            for place, item in zip(PLACE.finditer(text), lifted, strict=True):
                ends.update(place.span() if item.kind == Kind.BREAK else ())
            text = PLACE.sub(lambda place: _for_splitting(next(items)) or place[0], text)
        return sorted(ends.union(self._stops(text)) if at_stops else ends)

    def _stops(self, text: str) -> Iterable[int]:
        return self.splitter.ends(text) if self.splitter.may_end(text) else ()

    def divided(
        self, whole: SourceSentence, ends: Sequence[int], memory: TranslationMemory | None
    ) -> list[SourceSentence]:
        parts = list(_parts(whole, ends)) if ends else [whole]
        for part in parts:
            remembered = memory and len(parts) > 1 and memory.exact(part.as_given())
            part.answer = remembered or self._without_model(part)
            if part.answer is None:
                self._restore(part)
        return parts

    def _without_model(self, sentence: SourceSentence) -> str | None:
        """The order of several terms is the model's to choose."""
        if self._has_words(sentence) or sum(item.kind == Kind.TERM for item in sentence.lifted) > 1:
            return None
        return put_back(sentence.text, (item.target for item in sentence.lifted))

    def _has_words(self, sentence: SourceSentence) -> bool:
        if self.profile.lines == "words":  # symbols can be such a model's whole input
            return bool(PLACE.sub("", sentence.text).strip())
        return bool(LETTER.search(sentence.text))

    def _restore(self, sentence: SourceSentence) -> None:
        sentence.usual = text = sentence.text
        if self.profile.lines == "words":
            return
        last = text[-1] if text[-1] == "." else text.rstrip(f"{CLOSERS}{HIDDEN} ")[-1:]
        sentence.usual, sentence.case = self.caser.usual(text, last in TERMINALS)
        if last not in TERMINALS and (last == SHOWN or regex.match(r"\w", last)):
            words = len(text.replace(HIDDEN, "").split()) + len(UNSPACED_CHARACTER.findall(text)) // 2
            stop = self._stop_for(text)
            sentence.unstopped, sentence.stop = bool(stop), stop if words > LONGEST_HEADING else ""
            if self._knows_phrases and words <= LONGEST_HEADING:
                sentence.usual, sentence.case = self.caser.as_phrase(sentence.usual, sentence.case)
        if not self.profile.inner_dots and ". " in text:
            self._drop_inner_dots(sentence)

    def _drop_inner_dots(self, sentence: SourceSentence) -> None:
        """A model that has seen dots only at the end stops at the first. An ordinal keeps its own."""
        lifted = list(sentence.lifted)
        for index, place in enumerate(PLACE.finditer(sentence.usual)):
            if _may_be_ordinal(item := lifted[index]) and sentence.usual.startswith(". ", place.end()):
                ordinal = english_ordinal(item.text) if self._into_english else f"{item.text}."
                lifted[index] = item._replace(kind=Kind.NAME, target=ordinal)
        sentence.usual, sentence.lifted = re.sub(rf"(?<=[\w{SHOWN}])\.(?= )", "", sentence.usual), lifted

    def _stop_for(self, text: str) -> str:
        if self.profile.stop is not None:
            return self.profile.stop
        stops = [stop for stop, script in _SCRIPTS.items() if script.search(text)] + ["."]
        known = next((stop for stop in stops if stop in self.normalise.seen), "")
        return "" if _WITHOUT_STOPS.search(text) else known


class RawPreparer(Preparer):
    """Changes nothing but what the caller asked to have lifted, and knows no language."""

    def __init__(self, profile: TextProfile, subwords: Subwords, langs: tuple[str, str]) -> None:
        super().__init__(profile, subwords, langs)
        self.is_ordinary = lambda text: text and text == text.strip()

    def line(self, given: str, tagged: bool, lift: Lifter, memory: TranslationMemory | None) -> SourceLine:
        given = (LINE_BREAKS.sub(" ", given) if lift.finders else given).strip()  # or one might be copied
        text, lifted = lift(given)
        sentences = self.divided(SourceSentence(text, lifted, 0), self.ends(text, lifted, False), memory)
        return SourceLine(given, tagged, text, text, lifted, sentences)

    def _stops(self, text: str) -> Iterable[int]:
        return sentence_cuts(text)

    def _has_words(self, sentence: SourceSentence) -> bool:
        return len("".join(sentence.text.split())) > len(sentence.lifted)

    def _restore(self, sentence: SourceSentence) -> None:
        sentence.usual = sentence.text


def _ordinary(characters: frozenset[str], profile: SideProfile) -> re.Pattern[str]:
    """Most lines: one sentence that no stage would change, and that so may skip them all."""

    def any_of(test: Callable[[str], bool]) -> str:
        chosen = "".join(sorted(filter(test, characters - {*TERMINALS, " ", ";"})))
        return f"[{re.escape(chosen)}]" if chosen and profile.lines != "words" else "(?!)"

    word, stop = f"{any_of(bool)}++", f"[{re.escape(''.join(characters.intersection(TERMINALS)))}\\0]"
    cased = f"(?={any_of(str.isupper)}.*? {any_of(str.islower)}){word}(?> {word})*+"
    uncased = f"{any_of(lambda each: each.isalpha() and each.upper() == each.lower())}++"
    return re.compile(f"(?:{cased}|{uncased}(?>[ ,，、]{uncased})*+) ?{stop}(?<!\\0)")


def put_back(text: str, items: Iterator[str]) -> str:
    return PLACE.sub(lambda _: next(items), text)


def _for_splitting(item: Lifted) -> str:
    if _may_be_ordinal(item):
        return "1"
    return " " if item.kind == Kind.SPACER else ""


def _may_be_ordinal(item: Lifted) -> bool:
    return item.kind == Kind.NUMBER and len(item.text) <= 2 and item.text.isdecimal()


def _parts(whole: SourceSentence, ends: Sequence[int]) -> Iterator[SourceSentence]:
    text, taken, last, after_break = whole.text, 0, 0, False
    for start, end in zip([0, *ends], [*ends, len(text)], strict=True):
        part = text[start:end].strip()
        if not part:
            continue
        start = text.index(part[0], start)
        lifted = whole.lifted[taken : taken + len(PLACE.findall(part))]
        is_break = len(part) == 1 and bool(lifted) and lifted[0].kind == Kind.BREAK
        literal = is_break or after_break or (last == start and part[0] == HIDDEN)
        gap = whole.gap if not last else text[last:start] if literal else None
        yield SourceSentence(part, lifted, whole.start + start, gap)
        taken, last, after_break = taken + len(lifted), start + len(part), is_break
