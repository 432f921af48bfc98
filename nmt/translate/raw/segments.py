"""From lines of text to the tasks that a search answers."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from nmt.search.hypotheses import Hypothesis, SearchTask, Term
from nmt.text.subwords import Vocabulary
from nmt.translate.limits import MAX_TERM_PIECES, MAX_TERMS, LongLines, prefix_ids, term_ids
from nmt.translate.options import TranslateOptions
from nmt.translate.raw.glossary import RawGlossary, Span, find_spans
from nmt.translate.raw.splitting import split_line, stripped
from nmt.translate.source_tags import SourceTags


class Segment(NamedTuple):
    """Where a task's text is: `lines[line][start:end]`."""

    line: int
    start: int
    end: int


@dataclass
class Window:
    """A blank line has no part, a long one has several, and each part has a task."""

    lines: Sequence[str]
    parts: list[Segment] = field(default_factory=list)
    tasks: list[SearchTask] = field(default_factory=list)
    settled: dict[int, list[Hypothesis]] = field(default_factory=dict)  # for the tasks that are only a term


class Segmenter:
    def __init__(
        self,
        vocabulary: Vocabulary,
        options: TranslateOptions,
        glossary: RawGlossary | None,
        long: LongLines,
        source_tags: SourceTags,
    ) -> None:
        self._source, self._target = vocabulary
        self._options, self._glossary, self._long = options, glossary, long
        self._tags = {tag: source_tags[tag][0] for tag in self._source.tags}
        self._tag, self._prefix = source_tags.default(options.tag), prefix_ids(options.prefix, self._target)

    def segment(self, lines: Sequence[str], first_line: int) -> Window:
        window, options = Window(lines), self._options
        tags, starts = [self._tag] * len(lines), [0] * len(lines)
        for index, line in enumerate(lines if self._tags else ()):
            first = line.partition(" ")[0]
            if first in self._tags:
                tags[index], starts[index] = [self._tags[first]], len(first)
        texts = [line[start:].strip() for line, start in zip(lines, starts, strict=True)]
        finds_terms = self._glossary is not None or options.protect

        for index, ids in enumerate(self._source.encode_text(texts)):
            if not texts[index]:
                continue
            line, tag, start, number = lines[index], tags[index], starts[index], first_line + index
            if finds_terms or len(tag) + len(ids) > self._long.longest:
                self._add_parts(window, Segment(index, start, len(line)), tag, len(tag) + len(ids), number)
            else:
                window.parts.append(Segment(index, start, len(line)))
                window.tasks.append(SearchTask(tag + ids if tag else ids, self._prefix, (), (number, 0)))
        return window

    def _add_parts(self, window: Window, whole: Segment, tag: list[int], pieces: int, number: int) -> None:
        """Adds a line that may have terms or be too long."""
        line = window.lines[whole.line]
        spans = find_spans(line, whole.start, self._glossary, self._options.protect)
        terms = dict(zip(spans, term_ids([span.target for span in spans], self._target), strict=True))

        def within(start: int, end: int) -> list[Span]:
            return spans[bisect_left(spans, (start,)) : bisect_left(spans, (end,))]

        def source(start: int, end: int) -> list[int]:
            return tag + self._source.encode_text([_shown(line, start, end, within(start, end))])[0]

        def fits(start: int, end: int) -> bool:
            sizes = [len(terms[span]) for span in within(start, end)]
            few = len(sizes) <= MAX_TERMS and sum(sizes) <= MAX_TERM_PIECES
            return few and len(source(start, end)) <= self._long.longest

        bounds = [stripped(line, whole.start, whole.end)]
        if not fits(*bounds[0]):
            bounds = list(split_line(line, whole.start, spans, fits))
        if pieces > self._long.longest and len(bounds) > 1:
            self._long.warn(number, pieces, len(bounds))

        for count, (start, end) in enumerate(bounds):
            prefix, found = [] if count else self._prefix, within(start, end)
            if found and found[0][:2] == (start, end):
                tokens = [*prefix, *terms[found[0]]]
                shape = len(tokens) + 1, len(source(start, end)) + 1
                evenly = np.full(shape, 1 / shape[1], np.float32) if self._options.attention else None
                window.settled[len(window.tasks)] = [Hypothesis(tokens, [0.0] * shape[0], 0.0, evenly)]
            owed = tuple(
                Term(terms[span], len(source(start, span.start)), len(source(start, span.end)))
                for span in found
                if terms[span]
            )
            window.parts.append(Segment(whole.line, start, end))
            window.tasks.append(SearchTask(source(start, end), prefix, owed, (number, count)))


def _shown(line: str, start: int, end: int, spans: list[Span]) -> str:
    """`line[start:end]` as the model reads it."""
    texts = []
    for span in spans:
        texts += [line[start : span.start], span.shown]
        start = span.end
    return "".join([*texts, line[start:end]]).rstrip()
