"""The way of a line up to the search: parse, normalise, split, answer without the model, restore case."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import TYPE_CHECKING

from nmt.spans.frames import CLAUSE_END, ending_of, plain_marks
from nmt.spans.kinds import PLACE, Kind, Parsed, Span, put_back
from nmt.spans.number_words import number_words
from nmt.text.casing import Case, Caser, label_case
from nmt.text.languages import any_language_of, language_of
from nmt.text.normalising import Normaliser
from nmt.text.numbers import english_ordinal
from nmt.text.profile import TextProfile
from nmt.text.sentences import TERMINALS, SentenceSplitter, stop_for
from nmt.text.subwords import LINE_BREAKS, Subwords
from nmt.text.words import HIDDEN, LETTER, SHOWN, UNSPACED_CHARACTER
from nmt.translate.preprocess.parsing import LineParser
from nmt.translate.preprocess.readability import Readability
from nmt.translate.results import Origin

if TYPE_CHECKING:
    from nmt.translate.memory.memories import Memories

LONGEST_HEADING = 3  # words; a line this short without a stop is no sentence, and gets none
KNOWN_NUMBER, SCALES = 4, (100, 1000)  # sightings of a number word; and values
LABEL_CASES = {
    "upper": Case.UPPER,
    "lower": Case.LOWER_START,
    "title": Case.HEADING,
    "sentence": Case.UPPER_START,
}


@dataclass(slots=True)
class SourceSentence:
    text: str  # normalised, with one character in the place of each span
    spans: Sequence[Span]
    start: int  # in the line's text
    gap: str | None = None  # before it; None for the target language's own
    answer: str | None = None  # if it needs no model
    unreadable: str = ""  # what it is in, if that is why it is left as it is
    usual: str = ""  # in the training text's case and characters
    with_number_words: Parsed | None = None  # the same, if it has any, with those as spans
    case: Case = Case.USUAL
    ending: str | None = (
        None  # the punctuation that its translation must end in; None leaves that to the model
    )
    stop: str = ""  # that it is given
    cut_from: int = 0  # the pieces of the too long sentence that this is a part of
    origin: Origin = "machine"  # of its answer

    def as_given(self) -> str:
        return put_back(self.text, (span.text for span in self.spans))


@dataclass(slots=True)
class SourceLine:
    given: str  # without its tag
    tagged: bool
    skeleton: str = ""  # after parsing
    text: str = ""  # and normalising
    spans: Sequence[Span] = ()
    sentences: list[SourceSentence] = field(default_factory=list)
    tag: Sequence[int] = ()
    cut_from: int = 0  # the pieces of its longest sentence, if that is too long for the model
    memories: "Memories | None" = None

    @property
    def unreadable(self) -> str:
        return max((sentence.unreadable for sentence in self.sentences), default="")

    def word_counter(self, normalise: Normaliser) -> Callable[[int], int]:
        """From a place in `text` to the number of its word in the line as it was given."""
        unchanged = self.text == self.skeleton
        kept = [number for number, word in enumerate(self.skeleton.split()) if unchanged or normalise(word)]
        starts = [word.start() for word in re.finditer(r"\S+", self.text)]
        places = [place.start() for place in PLACE.finditer(self.text)]
        inner = [0, *accumulate(len(f"a{span.text}a".split()) - 1 for span in self.spans)]

        def count(at: int) -> int:
            word = kept[min(max(bisect_right(starts, at), 1), len(kept)) - 1]
            return self.tagged + word + inner[bisect_left(places, at)]

        return count


class Preparer:
    """Knows a model's source language."""

    def __init__(
        self, profile: TextProfile, subwords: Subwords, langs: tuple[str, str], readability: Readability
    ) -> None:
        self.whole_profile, self._into_english = profile, language_of(langs[1]) == "en"
        self.profile = side = profile.source
        self._subwords = subwords
        self.leaves_frames = "words" in (side.lines, profile.target.lines)
        self.normalise, self._readability = Normaliser(side), readability
        self.caser, self.splitter = Caser(side, subwords, langs[0]), SentenceSplitter(side, langs[0])
        self._number_words = number_words(None if self.leaves_frames else any_language_of(langs[0]))
        self._can_check_numbers = bool(number_words(any_language_of(langs[1])))
        self._is_greek, self._is_plain = language_of(langs[0]) == "el", self._plain_sentence().fullmatch

    def ordinary(self, text: str) -> SourceSentence | None:
        """Most lines: one sentence that the model reads as it is, and that so may skip the stages."""
        if not self._is_plain(text) or self._readability(text):
            return None
        self._find_number_words(sentence := SourceSentence(text, (), 0, usual=text, ending=text[-1]))
        spans = sentence.with_number_words.spans if sentence.with_number_words else ()
        return sentence if all(span.shown == span.text for span in spans) else None

    def line(self, given: str, tagged: bool, parse: LineParser, memory: "Memories | None") -> SourceLine:
        line = SourceLine(given if given.isprintable() else LINE_BREAKS.sub(" ", given), tagged)
        core = line.given.strip()
        if memory and (answer := memory.exact(core)):
            line.sentences = [SourceSentence("", (), 0, answer=answer.text, origin=answer.origin)]
            return line
        line.skeleton, line.spans = parse(core)
        line.text = self.normalise(line.skeleton)
        ends = self.ends(line.text, line.spans, self.profile.lines == "sentences")
        unreadable = self._readability(line.text) if ends else ""
        if not unreadable:
            line.sentences = self.divided(SourceSentence(line.text, line.spans, 0), ends, memory)
            unreadable = line.unreadable
        if all(part.answer == part.as_given() and part.origin == "machine" for part in line.sentences):
            line.sentences = [
                SourceSentence("", (), 0, None, core, unreadable)
            ]  # a copy, not even normalised
        return line

    def ends(self, text: str, spans: Sequence[Span], at_stops: bool) -> list[int]:
        """Where sentences end inside a text. So does a colon or a dash that the model would lose."""
        ends: set[int] = set()
        if spans:
            waiting = iter(spans)
            for place, span in zip(PLACE.finditer(text), spans, strict=True):
                ends.update(place.span() if span.kind == Kind.BREAK else ())
            text = PLACE.sub(lambda place: _for_splitting(next(waiting)) or place[0], text)
        for mark in () if self.leaves_frames else CLAUSE_END.finditer(text):
            ends.update(() if plain_marks(mark[0]) in (self.profile.inner_marks or "") else [mark.end()])
        return sorted(
            ends.union(self.splitter.ends(text)) if at_stops and self.splitter.may_end(text) else ends
        )

    def asides(self, sentence: SourceSentence) -> list[SourceSentence]:
        found = (
            SourceSentence(self.normalise(span.aside.text), span.aside.spans, 0)
            for span in sentence.spans
            if span.aside
        )
        return [self.divided(each, (), None)[0] for each in found]

    def frame_as_trained(self, span: Span) -> str:
        if span.frame == '"' and self.profile.quotes and not self.normalise.seen.issuperset(span.text):
            return self.profile.quotes[span.kind == Kind.CLOSE]
        return self.normalise.familiar(self.normalise(f"a{span.text}a"))[1:-1]

    def divided(
        self, whole: SourceSentence, ends: Sequence[int], memory: "Memories | None"
    ) -> list[SourceSentence]:
        parts = list(_parts(whole, ends)) if ends else [whole]
        for part in parts:
            remembered = memory and len(parts) > 1 and memory.exact(part.as_given())
            part.answer, part.origin = remembered or (self._without_model(part), "machine")
            if part.answer is None:
                self._restore(part)
        return parts

    def _without_model(self, sentence: SourceSentence) -> str | None:
        """The order of several terms is the model's to choose."""
        if self._has_words(sentence) or sum(span.kind == Kind.TERM for span in sentence.spans) > 1:
            return None
        return put_back(sentence.text, (span.target for span in sentence.spans))

    def _has_words(self, sentence: SourceSentence) -> bool:
        if self.profile.lines == "words":  # symbols can be such a model's whole input
            return bool(PLACE.sub("", sentence.text).strip())
        return bool(LETTER.search(sentence.text))

    def _restore(self, sentence: SourceSentence) -> None:
        sentence.usual = text = self.normalise.familiar(sentence.text)
        if self.profile.lines == "words":
            return
        if reason := self._readability(text):
            sentence.answer, sentence.unreadable = sentence.as_given(), reason
            return
        is_heading = (
            len(text.replace(HIDDEN, "").split()) + len(UNSPACED_CHARACTER.findall(text)) // 2
            <= LONGEST_HEADING
        )
        has_stop = self._set_ending(sentence, is_heading)
        kind = "" if has_stop else label_case(text)
        sentence.usual, sentence.case = self.caser.usual(sentence.usual, has_stop)
        if kind in self.whole_profile.label_cases and sentence.case == Case.USUAL:
            sentence.case = LABEL_CASES[self.whole_profile.label_cases[kind]]
        elif self.whole_profile.knows_phrases and is_heading and not has_stop and self.profile.stop != "":
            sentence.usual, sentence.case = self.caser.as_phrase(sentence.usual, sentence.case)
        if not self.profile.inner_dots and ". " in text:
            self._drop_inner_dots(sentence)
        self._find_number_words(sentence)

    def _set_ending(self, sentence: SourceSentence, is_heading: bool) -> bool:
        """The model reads its usual stop for an ending that it does not know. True if it is a stop."""
        own, (start, end) = sentence.text[slice(*ending_of(sentence.text))], ending_of(sentence.usual)
        plain, stop = plain_marks(own), self.profile.stop
        if stop is None:
            stop = stop_for(sentence.usual)
            stop = stop if stop in self.normalise.seen else "." if "." in self.normalise.seen and stop else ""
        has_stop = plain[-1:] in TERMINALS if own else False
        if self.whole_profile.target.lines != "words" and (own or stop or self.profile.cases):
            sentence.ending = own.replace(";", "?") if self._is_greek else own
        if not own:
            sentence.stop = "" if is_heading else stop
        elif plain not in (self.profile.endings or ()) or not self.normalise.seen.issuperset(
            sentence.usual[start:end]
        ):
            is_needed = has_stop or not is_heading or HIDDEN in sentence.usual[start - 1 :]
            sentence.usual = sentence.usual[:start] + stop * is_needed + sentence.usual[end:]
        return has_stop

    def _find_number_words(self, sentence: SourceSentence) -> None:
        """Only now, since they have a case like any word. A rare one is read as digits."""
        text, spans, table = sentence.usual, list(sentence.spans), self._readability.table
        for start, end, value in reversed(self._number_words.find(text)):
            word = text[start:end]
            is_known = table.count(word.lower()) >= KNOWN_NUMBER if table else self._is_piece(word)
            if is_known and (value in SCALES or not self._can_check_numbers):
                continue  # a hundred may be no exact number
            shown = word if is_known else str(value)
            spans.insert(len(PLACE.findall(text, 0, start)), Span(Kind.NUMBER, word, str(value), shown))
            text = text[:start] + SHOWN + text[end:]
            sentence.with_number_words = Parsed(text, spans)

    def _is_piece(self, word: str) -> bool:
        return len(self._subwords.encode_text([word])[0]) == 1

    def _drop_inner_dots(self, sentence: SourceSentence) -> None:
        """A model that has seen dots only at the end stops at the first. An ordinal keeps its own."""
        spans = list(sentence.spans)
        for index, place in enumerate(PLACE.finditer(sentence.usual)):
            if _may_be_ordinal(span := spans[index]) and sentence.usual.startswith(". ", place.end()):
                ordinal = english_ordinal(span.text) if self._into_english else f"{span.text}."
                spans[index] = span._replace(kind=Kind.NAME, target=ordinal)
        sentence.usual, sentence.spans = re.sub(rf"(?<=[\w{SHOWN}])\.(?= )", "", sentence.usual), spans

    def _plain_sentence(self) -> re.Pattern[str]:
        def any_of(test: Callable[[str], object]) -> str:
            chosen = "".join(sorted(filter(test, self.normalise.plain)))
            return f"[{re.escape(chosen)}]" if chosen and not self.leaves_frames else "(?!)"

        letters, marks = f"{any_of(LETTER.match)}++", any_of(",，、".__contains__)
        joiner = any_of("-'".__contains__)
        word = f"{letters}(?>{joiner}{letters})*+{marks}?"
        cased = f"(?={any_of(str.isupper)}.*? {any_of(str.islower)}){word}(?> {word})*+"
        uncased = f"{any_of(lambda each: each.isalpha() and each.upper() == each.lower())}++"
        stop = any_of(lambda each: each in TERMINALS and plain_marks(each) in (self.profile.endings or ()))
        return re.compile(f"(?:{cased}|{uncased}(?>(?: |{marks}){uncased})*+)(?<![,，、]) ?{stop}")


class RawPreparer(Preparer):
    """Changes nothing but what the caller asked to have protected."""

    def __init__(
        self, profile: TextProfile, subwords: Subwords, langs: tuple[str, str], readability: Readability
    ) -> None:
        super().__init__(profile, subwords, langs, readability)
        self.leaves_frames = True

    def ordinary(self, text: str) -> SourceSentence | None:
        return SourceSentence(text, (), 0) if text and text == text.strip() else None

    def line(self, given: str, tagged: bool, parse: LineParser, memory: "Memories | None") -> SourceLine:
        given = (LINE_BREAKS.sub(" ", given) if parse.finders else given).strip()  # or one might be copied
        text, spans = parse(given)
        sentences = self.divided(SourceSentence(text, spans, 0), self.ends(text, spans, False), memory)
        return SourceLine(given, tagged, text, text, spans, sentences)

    def _has_words(self, sentence: SourceSentence) -> bool:
        return len("".join(sentence.text.split())) > len(sentence.spans)

    def _restore(self, sentence: SourceSentence) -> None:
        sentence.usual = sentence.text


def _for_splitting(span: Span) -> str:
    if _may_be_ordinal(span):
        return "1"
    return " " if span.kind == Kind.SPACER else ""


def _may_be_ordinal(span: Span) -> bool:
    return span.kind == Kind.NUMBER and len(span.text) <= 2 and span.text.isdecimal()


def _parts(whole: SourceSentence, ends: Sequence[int]) -> Iterator[SourceSentence]:
    text, taken, last, after_break = whole.text, 0, 0, False
    for start, end in zip([0, *ends], [*ends, len(text)], strict=True):
        part = text[start:end].strip()
        if not part:
            continue
        start = text.index(part[0], start)
        spans = whole.spans[taken : taken + len(PLACE.findall(part))]
        is_break = len(part) == 1 and bool(spans) and spans[0].kind == Kind.BREAK
        literal = is_break or after_break or (last == start and part[0] == HIDDEN)
        gap = whole.gap if not last else text[last:start] if literal else None
        yield SourceSentence(part, spans, whole.start + start, gap)
        taken, last, after_break = taken + len(spans), start + len(part), is_break
