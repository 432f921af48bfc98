"""Synthetic pairs: a model's translations, made in resumable blocks, without those that went wrong."""

import json
import logging
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from tqdm import tqdm

from nmt.boosting.original import Original
from nmt.cleaning.line_filters import spelling_key
from nmt.corpus.manifests import digest
from nmt.data.encode import encode_block
from nmt.formats.reader import Pair
from nmt.spans.kinds import Kind
from nmt.spans.parser import markup, parse
from nmt.storage.card import read_card
from nmt.system.files import write_file
from nmt.system.terminal import logging_at
from nmt.translate.translator import Translator

BLOCK_LINES = 2000
UNWRITTEN = "\ufffd"  # stands where a teacher had no piece for a character
LOOP = re.compile(r"([^\W\d].{2,39}?)\1\1|(\D)\2{7}")
USUAL_RATIOS = (0.005, 0.995)  # quantiles of the real pairs' ratios of length
RATIO_SLACK = 0.2  # added on both sides, as a logarithm
RARE_COPIES = 0.02  # of the real pairs; where more are copies, as in correcting spelling, a copy is no fault


@dataclass
class Engine:
    """Whatever translates one way, a stage or a teacher. It is loaded only when there is work for it."""

    name: str
    checksums: Mapping[str, str]
    load: Callable[[], Callable[..., list[str]]]
    options: Mapping[str, Any]  # its own, which override the caller's
    block_lines: int  # a kill loses at most one block
    seconds_a_line: float = 0.0  # once it has translated


def own_engine(name: str, model: Path, device: str, **options: Any) -> Engine:
    checksums = read_card(model).checksums
    return Engine(
        name, checksums, lambda: Translator.load(model, device=device).translate, options, BLOCK_LINES
    )


def translate_lines(engine: Engine, lines: Sequence[str], cache: Path, **options: Any) -> list[str]:
    """Each block is stored in `cache` under a digest of all that went into it."""
    options, translate, seconds, count = options | dict(engine.options), None, 0.0, 0
    translations: list[str] = []
    with tqdm(desc="translating", total=len(lines), unit=" lines", delay=2, leave=False, disable=None) as bar:
        for start in range(0, len(lines), engine.block_lines):
            block, found = lines[start : start + engine.block_lines], None
            file = cache / f"{digest(engine.checksums, block, start, options, version=1)[:32]}.json"
            with suppress(OSError, ValueError):
                found = json.loads(file.read_bytes())
            if not isinstance(found, list) or len(found) != len(block):
                # Its warnings would name lines of no file, by the thousand.
                with logging_at(logging.ERROR, name="nmt.translate"):
                    translate, began = translate or engine.load(), perf_counter()
                    found = translate(block, first_line=start + 1, **options)
                seconds, count = seconds + perf_counter() - began, count + len(block)
                engine.seconds_a_line = seconds / count
                write_file(file, json.dumps(found, ensure_ascii=False).encode())
            translations += found
            bar.update(len(block))
    return translations


class SyntheticFilter:
    """Judges by the real pairs."""

    def __init__(self, original: Original) -> None:
        self._original, real = original, original.pairs
        self._real = set(real)
        self._scored_sources = {spelling_key(each.source) for each in (*original.valid, *original.test)}
        low, high = np.quantile([_length_ratio(pair) for pair in real], USUAL_RATIOS)
        self._least, self._most = low - RATIO_SLACK, high + RATIO_SLACK
        self._copies_are_usual = sum(map(_is_copy, real)) > RARE_COPIES * len(real)

    def sound(
        self, pairs: Sequence[Pair], translated_side: int, by_teacher: bool = False
    ) -> tuple[list[Pair], Counter[str]]:
        """The pairs to keep, and how many were dropped for each reason."""
        kept, dropped = [], Counter[str]()
        vocabulary, limits = self._original.model.vocabulary, self._original.config.data
        for start in range(0, len(pairs), BLOCK_LINES):
            block = pairs[start : start + BLOCK_LINES]
            for pair, fits in zip(block, encode_block(block, None, vocabulary, limits).fit, strict=True):
                if fault := self._fault(pair, translated_side, fits) or (by_teacher and _foreign_fault(pair)):
                    dropped[fault] += 1
                else:
                    kept.append(pair)
        return kept, dropped

    def _fault(self, pair: Pair, translated_side: int, fits: bool) -> str | None:
        translation, given = pair[translated_side], pair[1 - translated_side]
        if not translation.strip():
            return "empty"
        if pair in self._real:
            return "equal to a real pair"
        if translated_side == 0 and spelling_key(translation) in self._scored_sources:
            return "in the validation or test set"
        if not self._copies_are_usual and _is_copy(pair):
            return "untranslated"
        if LOOP.search(f"{translation} ") and not LOOP.search(f"{given} "):
            return "repeating themselves"
        return None if fits and self._least <= _length_ratio(pair) <= self._most else "too long or too short"


def _foreign_fault(pair: Pair) -> str | None:
    """What the run's own models never do."""
    if UNWRITTEN in "".join(pair):
        return "with a missing character"
    spans = (parse(text, [markup]).spans for text in pair)
    source, target = (sorted(span.text for span in own if span.kind == Kind.PLACEHOLDER) for own in spans)
    return "with other placeholders" if source != target else None


def _length_ratio(pair: Pair) -> float:
    return float(np.log((len(pair[1]) + 5) / (len(pair[0]) + 5)))  # the 5 spares short lines


def _is_copy(pair: Pair) -> bool:
    return spelling_key(pair[0]) == spelling_key(pair[1])
