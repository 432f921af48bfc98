"""Makes sentence pairs from two running texts, such as a book and its translation.

Each is cut wherever a sentence may end, and the aligner settles the doubtful places.
"""

import random
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import regex

from nmt.alignment.length_evidence import LengthEvidence
from nmt.alignment.line_arrays import lengths_of
from nmt.alignment.pair_scoring import Pairing
from nmt.alignment.sentence_alignment import Bead, Passage, Scoring, align
from nmt.cleaning.cleaner import SAMPLE_PAIRS
from nmt.cleaning.row_store import RowStore
from nmt.system.terminal import pairs_bar
from nmt.text.sentences import TERMINALS, SentenceSplitter
from nmt.text.statistics import count_side
from nmt.text.words import CLOSERS, gap_between

PARAGRAPH_END, SENTENCE_END, DOUBTFUL_END = 7.0, 3.5, 0.0  # the cost of joining across each
PROFILED_LINES = 30_000
WIDEST_WRAP = 130  # characters
# Transcripts and typed text lack some stops and some capitals.
CAPITAL_WITHOUT_STOP = regex.compile(r"(?<=[^:\s\p{Ps}\p{Pi}\"]) (?=(\p{Lu}\p{Ll}+),? \p{Ll})")
STOP_WITHOUT_CAPITAL = regex.compile(r"(?<=(?:\w{5}| )[.?!]) (?=\p{Ll})")
USUAL_SHAPES = ((1, 1), (2, 1), (1, 2))
# Larger beads join across doubtful ends, or are found only so that a part of one is not taken for a pair.
ALL_SHAPES = (*USUAL_SHAPES, (2, 2), (3, 1), (1, 3))
PASSES = (USUAL_SHAPES, USUAL_SHAPES, ALL_SHAPES)
NO_PARTNER = "unpaired sentence"


class Prose(NamedTuple):
    name: str
    text: Passage
    lines: list[int]  # where each sentence's paragraph starts


def split_prose(name: str, lines: Iterable[str], language: str) -> Prose:
    paragraphs = list(paragraphs_of([re.sub(r"[ \t\r\n]+", " ", line).strip() for line in lines]))
    sentences, seams, numbers = [], [], []
    if some := [text for _, text in paragraphs[:PROFILED_LINES]]:
        splitter, words = _splitter(some, language), Counter(" ".join(some).split())
    for line, text in paragraphs:
        ends = dict.fromkeys(_doubtful_ends(text, words), DOUBTFUL_END)
        ends |= dict.fromkeys(splitter.ends(text), SENTENCE_END) | {0: PARAGRAPH_END}
        for start, end in pairwise([*sorted(ends), len(text)]):
            if sentence := text[start:end].strip():
                sentences.append(sentence)
                seams.append(ends[start])
                numbers.append(line)
    return Prose(name, Passage(sentences, np.array(seams)), numbers)


def _splitter(paragraphs: list[str], language: str) -> SentenceSplitter:
    """A short word that usually ends a sentence looks like an abbreviation, until it ends a paragraph."""
    profile = count_side(paragraphs)
    last_words = {text.rpartition(" ")[2].rstrip("." + CLOSERS).lower() for text in paragraphs}
    profile.abbreviations = [word for word in profile.abbreviations if word not in last_words]
    return SentenceSplitter(profile, language)


def _doubtful_ends(text: str, words: Counter[str]) -> Iterator[int]:
    yield from (found.start() for found in STOP_WITHOUT_CAPITAL.finditer(text))
    for found in CAPITAL_WITHOUT_STOP.finditer(text):
        word, before = found[1], text[max(found.start() - 20, 0) : found.start()].rpartition(" ")[2]
        if words[word.lower()] >= words[word] / 2 and not before[:1].isupper():
            yield found.start()


def paragraphs_of(lines: list[str]) -> Iterator[tuple[int, str]]:
    """A line is a paragraph, unless the text is wrapped: then a full line runs on into the next."""
    width = _wrapping_width([line for line in lines if line])
    start, parts = 0, list[str]()
    for number, (line, following) in enumerate(pairwise([*lines, ""]), 1):
        if not line:
            continue
        start = start if parts else number
        parts += [gap_between(parts[-1][-1:], line) if parts else "", line]
        is_full = len(line) + 1 + len(following.partition(" ")[0]) > 0.85 * width and len(line) > width / 2
        if not (following and width and is_full):
            yield start, "".join(parts)
            parts = []


def _wrapping_width(lines: list[str]) -> float:
    """0 unless most lines are about equally long and end inside a sentence."""
    if len(lines) < 2:
        return 0
    usual, width = np.quantile(lengths_of(lines), [0.5, 0.95])
    unfinished = sum(line.rstrip(CLOSERS + " ")[-1:] not in TERMINALS for line in lines)
    is_wrapped = 0.8 * width <= usual and width <= WIDEST_WRAP and unfinished > len(lines) / 2
    return float(width) if is_wrapped else 0


def store_aligned(source: Prose, target: Prose, store: RowStore) -> None:
    """Each pair has its source's line. A sentence with no partner is left out, with its own file and line."""
    done = [0, 0]
    end = Bead(*(range(len(prose.lines), len(prose.lines)) for prose in (source, target)))
    for bead in [*find_beads(source.text, target.text), end]:
        for side, (prose, part) in enumerate(zip((source, target), bead, strict=True)):
            for index in range(done[side], part.start):
                sentence = prose.text.sentences[index]
                store.leave_out(
                    prose.lines[index], NO_PARTNER, ("", sentence) if side else (sentence, ""), prose.name
                )
            done[side] = part.stop
        if bead is not end:
            pair = source.text.joined(bead.sources), target.text.joined(bead.targets)
            store.add(source.lines[bead.sources.start], pair)


def find_beads(source: Passage, target: Passage) -> list[Bead]:
    """First by lengths. Then by words too, as learned from the pass before."""
    sources, targets = source.sentences, target.sentences
    lengths, pairing = LengthEvidence.of_unpaired(lengths_of(sources), lengths_of(targets)), None
    beads: list[Bead] = []
    for number, shapes in enumerate(PASSES, 1):
        single = [(sources[i[0]], targets[j[0]]) for i, j in beads if len(i) == len(j) == 1]
        if distinct := list(dict.fromkeys(single)):
            pairing = Pairing(random.Random(0).sample(distinct, min(len(distinct), SAMPLE_PAIRS)))
            lengths = pairing.lengths
        beads = []
        with pairs_bar(f"aligning, pass {number} of {len(PASSES)}", len(sources)) as bar:
            for bead in align(source, target, Scoring(shapes, lengths, pairing)):
                beads.append(bead)
                bar.update(bead.sources.stop - bar.n)
    return [
        bead for bead in beads if _sure_ends(source, bead.sources) + _sure_ends(target, bead.targets) <= 1
    ]


def _sure_ends(text: Passage, part: range) -> int:
    return int(np.count_nonzero(text.seams[part.start + 1 : part.stop] >= SENTENCE_END))
