"""The parser as one model needs it: with the user's terms and patterns, and the symbols that it lacks."""

from collections.abc import Iterator, Sequence
from functools import partial

import regex

from nmt.errors import UsageError
from nmt.spans import parser, patterns
from nmt.spans.frames import frame_finder, with_asides
from nmt.spans.kinds import PLACE, Found, Kind, Parsed, Span
from nmt.spans.parser import Finder, finder
from nmt.text.normalising import Normaliser
from nmt.text.numbers import NUMBER, NumberStyle
from nmt.text.profile import TextProfile
from nmt.text.sentences import TERMINALS
from nmt.text.subwords import Subwords
from nmt.text.words import LETTER, TOKEN
from nmt.translate.glossary import TermFinder
from nmt.translate.options import TranslateOptions

FAMILIAR_PIECES = 2  # for each word of a term
FAMILIAR_DIGITS = 2  # of a whole number, for a model that has seen few
_BETWEEN_LETTERS = regex.compile(r"(?<=\p{Cased})[^'’]\p{Cased}")


class LineParser:
    def __init__(
        self,
        subwords: Subwords,
        normalise: Normaliser,
        profile: TextProfile,
        numbers: NumberStyle,
        glossaries: Sequence[TermFinder],
        options: TranslateOptions,
    ) -> None:
        self._subwords, self._normalise, self._profile = subwords, normalise, profile
        self._numbers, own = numbers, list(map(compile_pattern, options.protect_pattern))
        # A model of words reads digits and signs like any character, so only what is asked for is protected.
        self.only_asked = options.raw or profile.of_words is not None
        protects = options.protect or bool(own) or not self.only_asked
        self._own, self.protects = own, protects
        self._as_text = self._known_markup()
        self._unknown_brackets = {"(", "["}.difference(profile.source.inner_marks or "")
        self.finders: list[Finder] = [finder(pattern, parser.placeholder) for pattern in own]
        self.finders += [self._markup] * protects + [partial(self._terms, each) for each in glossaries]
        if not self.only_asked:
            frames = frame_finder(single_quotes=not profile.source.initial_apostrophes)
            self.finders += [
                finder(patterns.ALWAYS, self._literal),
                frames,
                finder(patterns.SYMBOL, self._symbol),
            ]
        elif self.finders or not options.raw:  # a line's own would be taken for a span's
            self.finders.append(finder(PLACE, lambda match: Span(Kind.MARK, match[0], match[0])))

    def __call__(self, line: str) -> Parsed:
        """A model that knows no brackets would lose what is in them, so it gets that apart."""
        parsed = parser.parse(line, self.finders)
        return with_asides(parsed, self._unknown_brackets) if parsed.spans else parsed

    def patterns_for(self, text: str) -> list[regex.Pattern[str]]:
        """Of what it protects. Most texts never need the large one compiled."""
        return [*self._own, patterns.markup()] if patterns.MAY_HAVE_MARKUP.search(text) else self._own

    def _known_markup(self) -> frozenset[str]:
        """What is text to this model: a tag such as <pl>, X-SAMPA's braces, or a tokeniser's escapes."""
        if self._profile.of_words:
            return frozenset(self._profile.of_words.symbols)
        is_escaped = any(len(ids) <= 3 for ids in self._subwords.encode_text(patterns.ESCAPED_PUNCTUATION))
        return frozenset(patterns.ESCAPED_PUNCTUATION if is_escaped else ())

    def _markup(self, line: str, start: int, end: int) -> Iterator[Found]:
        for found in parser.markup(line, start, end):
            text = found.span.text
            if found.span.kind == Kind.PLACEHOLDER and self._knows_by_heart(text):
                yield found._replace(span=found.span._replace(shown=text))
            elif not self._as_text.issuperset(text.split() or [""]):
                yield found

    def _knows_by_heart(self, placeholder: str) -> bool:
        """A model of messages that learned no stand-ins was trained on the placeholders themselves."""
        if (
            self._profile.stand_ins
            or not self._profile.source.cases
            or not self._normalise.seen.issuperset(placeholder)
        ):
            return False
        return len(self._subwords.encode_text([placeholder])[0]) <= len(TOKEN.findall(placeholder))

    def _terms(self, glossary: TermFinder, line: str, start: int, end: int) -> Iterator[Found]:
        for first, last, (source, target) in glossary.find(line, start, end):
            text = line[first:last]
            shown = self._normalise(text)
            if (shown.isupper() and not source.isupper()) or (shown.islower() and not source.islower()):
                ending = shown[len(source.upper() if shown.isupper() else source) :]
                shown = self._normalise(source) + ending.lower()
            shown = self._normalise.familiar(shown)
            # A model would also copy or garble a term that it does not know, so that gets a stand-in.
            pieces = len(self._subwords.encode_text([shown])[0])
            words = sum(map(str.isalnum, TOKEN.findall(shown)))
            if source == target or not LETTER.search(source):
                kind = Kind.NAME
            elif pieces > FAMILIAR_PIECES * len(shown.split()) and pieces > words + 1:
                kind, shown = Kind.NAME, ""
            else:
                kind = Kind.TERM
            yield Found(first, last, Span(kind, text, target, shown))

    def _literal(self, match: regex.Match[str]) -> Span | None:
        text, kind = match[0], match.lastgroup
        if kind == "mark":
            return Span(Kind.MARK, text, text)
        if not self._profile.keeps_numbers:
            return None
        if kind in ("formula", "code"):
            is_readable = kind == "formula" and self._normalise.seen.issuperset(text)
            return Span(Kind.NAME, text, text, text if is_readable else "")
        if kind == "name":
            return Span(Kind.NAME, text, text, text)
        target = NUMBER.sub(lambda number: self._numbers.respelled(number[0]), text, 1)
        # Trying such a number as it is would nearly always be in vain.
        is_too_long = (
            not self._profile.copies_long_numbers and text.isdecimal() and len(text) > FAMILIAR_DIGITS
        )
        return Span(Kind.NUMBER, text, target, "" if is_too_long else " ".join(text.split()))

    def _symbol(self, match: regex.Match[str]) -> Span | None:
        is_text = match[0] in f"{TERMINALS}:;–—" or self._normalise.seen.issuperset(
            self._normalise.familiar(match[0])
        )
        kind = Kind.SPACER if _BETWEEN_LETTERS.match(match.string, match.start()) else Kind.MARK
        return None if is_text else Span(kind, match[0], match[0])


def compile_pattern(pattern: str) -> regex.Pattern[str]:
    try:
        return regex.compile(pattern)
    except regex.error as error:
        raise UsageError(f"--protect-pattern {pattern!r} is no regular expression: {error}") from None
