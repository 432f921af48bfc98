"""Raw text in one language becomes distinct sentences, written as the run's own text is."""

import heapq
import logging
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import cycle, islice, pairwise
from pathlib import Path

import numpy as np

from nmt.boosting.original import Original
from nmt.cleaning.languages import SideLanguages
from nmt.cleaning.line_filters import Surface, is_broken, spelling_key
from nmt.cleaning.prose import paragraphs_of
from nmt.corpus.corpora import read_segments
from nmt.errors import UsageError
from nmt.formats.reader import Pair
from nmt.text.normalising import Normaliser
from nmt.text.sentences import SentenceSplitter

log = logging.getLogger(__name__)

TEXT_NAMES = ("mono-source", "mono-target")  # as their flags are named
BLOCK_LINES = 10_000
SAMPLE_PAIRS = 3000  # from which the two languages' spelling is learned
LONGEST = 2  # times the longest real line
MOSTLY_FOREIGN, ALL_FOREIGN = 0.5, 0.9  # shares of a file that draw a warning, and an error
OTHER_LANGUAGE = "in another language"


class MonolingualReader:
    def __init__(self, original: Original, side: int) -> None:
        """`side` is 0 for the source language, and 1 for the target's."""
        self._side, self._language = side, original.langs[side]
        whole = original.model.profile()
        self._profile = (whole.source, whole.target)[side]
        self._is_words = original.reads_words or self._profile.lines == "words"
        self._splitter = SentenceSplitter(self._profile, self._language)
        self._normalise = Normaliser(self._profile)
        self._sample = sample = original.pairs[:: len(original.pairs) // SAMPLE_PAIRS + 1]
        self._surface, self._languages = Surface(sample), _learn_languages(sample)
        self._longest = LONGEST * max(len(pair[side]) for pair in original.pairs)
        self._real = {spelling_key(pair[side]) for pair in original.pairs}
        scored = (text for each in (*original.valid, *original.test) for text in (each.source, each.target))
        self._scored = {
            spelling_key(part) for text in map(self._normalise, scored) for part in (text, *self._split(text))
        }
        self.dropped: Counter[str] = Counter()

    def read(self, paths: Sequence[Path], encoding: str, most: int) -> list[str]:
        """Over `most`, a fair sample: those with the lowest hashes. Their order is not the files'."""
        flag, kept = f"--{TEXT_NAMES[self._side]}", dict[str, str]()
        highest_first: list[tuple[int, str]] = []  # a heap of (-hash, key)
        for path in paths:
            usable, foreign_before = 0, self.dropped[OTHER_LANGUAGE]
            for key, sentence in self._usable(read_segments(path, encoding)):
                usable += 1
                if key in kept:
                    self.dropped["duplicates"] += 1
                    continue
                kept[key] = sentence
                heapq.heappush(highest_first, (-zlib.crc32(key.encode()), key))
                if len(kept) > most:
                    del kept[heapq.heappop(highest_first)[1]]
                    self.dropped["beyond what the real pairs can balance"] += 1
            self._check_file(f"{flag} {path}", usable, self.dropped[OTHER_LANGUAGE] - foreign_before)
        log.info(f"{flag}: kept {len(kept):,} sentences in {self._language}, dropped {self._reasons()}")
        return [kept[key] for _, key in sorted(highest_first)]

    def _reasons(self) -> str:
        return ", ".join(f"{count:,} {reason}" for reason, count in self.dropped.most_common()) or "none"

    def _check_file(self, name: str, usable: int, foreign: int) -> None:
        if foreign > MOSTLY_FOREIGN * (usable + foreign):
            message = (
                f"{name}: {foreign:,} of {usable + foreign:,} sentences are not spelled like the run's "
                f"{self._language}; text in its other language goes with --{TEXT_NAMES[1 - self._side]}"
            )
            if foreign > ALL_FOREIGN * (usable + foreign):
                raise UsageError(message)
            log.warning(message)
        if not usable:
            raise UsageError(f"{name} holds no new sentence in {self._language} (dropped {self._reasons()})")

    def _usable(self, lines: Iterator[str]) -> Iterator[tuple[str, str]]:
        """Each sentence after its `spelling_key`."""
        while block := list(islice(lines, BLOCK_LINES)):
            found = []
            for sentence in self._sentences(block):
                key = spelling_key(sentence)
                if fault := self._fault(sentence, key):
                    self.dropped[fault] += 1
                else:
                    found.append((key, sentence))
            foreign = self._foreign([text for _, text in found]) if found else []
            self.dropped.update({OTHER_LANGUAGE: sum(foreign)} if any(foreign) else {})
            yield from (each for each, is_foreign in zip(found, foreign, strict=True) if not is_foreign)

    def _as_pair(self, text: str) -> Pair:
        return ("", text) if self._side else (text, "")

    def _foreign(self, sentences: list[str]) -> list[bool]:
        """Text on another subject is spelled unlike the run's. So the lines that pass vouch for the rest."""
        pairs = list(map(self._as_pair, sentences))
        foreign = self._languages.judge(pairs).reasons != 0
        passed = [text for text, is_foreign in zip(sentences, foreign, strict=True) if not is_foreign]
        if passed and foreign.any():
            partnered = zip(passed[:: len(passed) // SAMPLE_PAIRS + 1], cycle(self._sample))
            wider = [(real[0], text) if self._side else (text, real[1]) for text, real in partnered]
            rows = np.flatnonzero(foreign)
            foreign[rows] = _learn_languages(self._sample + wider).judge([pairs[row] for row in rows]).reasons
        return foreign.tolist()

    def _sentences(self, lines: list[str]) -> Iterator[str]:
        mended = (self._surface.mended(self._as_pair(line))[0][self._side] for line in lines)
        texts = list(map(str.strip, lines if self._is_words else mended))
        # Only where sentences end in a stop can a wrapped line be told from a whole one.
        if not self._is_words and self._profile.stop != "":
            texts = [text for _, text in paragraphs_of(texts)]
        for text in filter(None, texts):
            if is_broken(text):
                self.dropped["with a broken encoding"] += 1
                continue
            text = self._normalise(text)
            if self._profile.lines == "paragraphs" and len(text) <= self._longest:
                if self._scored.isdisjoint(map(spelling_key, self._split(text))):
                    yield text
                else:
                    self.dropped["in the validation or test set"] += 1
            else:
                yield from self._split(text)

    def _split(self, text: str) -> list[str]:
        ends = () if self._is_words else self._splitter.ends(text)
        return [part for start, end in pairwise([0, *ends, len(text)]) if (part := text[start:end].strip())]

    def _fault(self, sentence: str, key: str) -> str | None:
        if not any(map(str.isalpha, sentence)):
            return "without a letter"
        if key in self._scored:
            return "in the validation or test set"
        if key in self._real:
            return "in the training text"
        return "too long" if len(sentence) > self._longest else None


def _learn_languages(sample: list[Pair]) -> SideLanguages:
    return SideLanguages(sample, np.ones(len(sample), bool))
