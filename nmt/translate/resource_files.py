"""Reads glossaries and translation memories. It brings in every format, so is imported only when needed."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from nmt.corpus.corpora import corpora_at, holds_files
from nmt.errors import UsageError
from nmt.formats import ONE_SIDED, format_of, read_parallel
from nmt.formats.reader import Numbered, ParallelText, ReadOptions, Remarks, find_both
from nmt.formats.safe_xml import XmlReader
from nmt.formats.tmx import tmx_records
from nmt.text.languages import closeness, language_in_name, language_of
from nmt.text.normalising import canonical
from nmt.translate.glossary import problem_with, unquoted
from nmt.translate.memory.units import MAX_UNITS, TranslationMemory
from nmt.translate.preprocess.readability import Readability

log = logging.getLogger(__name__)

SAMPLE_ROWS, BACKWARDS = 200, 3.0  # and the evidence, in nats, that turns a table round
INCOMPLETE, REPEATED = "no term or no translation", "a term's second translation"


def read_options(encoding: str, model_langs: tuple[str, str]) -> ReadOptions:
    known = all(map(language_of, model_langs))
    return ReadOptions(encoding, model_langs if known else None, None, None if known else model_langs)


def read_glossary(path: Path, options: ReadOptions, readability: Readability | None = None) -> dict[str, str]:
    """From any format that training reads. Of a term's several translations, the first is used."""
    options = replace(options, terms=True, for_model=True)
    if not holds_files(path):
        return _terms_of(read_parallel(path, options), str(path), readability)
    terms: dict[str, str] = {}
    for corpus in reversed(corpora_at([path], options)):
        terms |= _terms_of(corpus.open(), corpus.name, readability)
    return terms


def _in_direction(text: ParallelText, name: str, readability: Readability | None) -> Iterator[Numbered]:
    """Where nothing names the columns' languages, their words tell which is the source."""
    if not readability or not readability.is_on or (text.langs and text.is_directed):
        return text.rows
    sample = list(islice(text.rows, SAMPLE_ROWS))
    rows = chain(sample, text.rows)
    columns = (" ".join(["", *(pair[side].lower() for _, pair in sample)]) for side in (0, 1))
    first, second = (readability.evidence(column)[1] for column in columns)
    if first - second < BACKWARDS or first < 0 or second > 0:
        return rows
    log.info(f"{name}: its first column is in the target language, so its second is taken for the source")
    return ((line, (pair[1], pair[0])) for line, pair in rows)


def _terms_of(text: ParallelText, path: str, readability: Readability | None) -> dict[str, str]:
    if header := text.header:
        log.info(f"{path}, line {header.line}: taken for a header, not a term: {' | '.join(header.cells)}")
    terms: dict[str, str] = {}
    skipped: dict[str, list[int]] = {INCOMPLETE: [], REPEATED: []}  # lines, by the reason
    for line, pair in _in_direction(text, path, readability):
        source, target = (unquoted(side.strip()) for side in pair)
        if not source or not target:
            skipped[INCOMPLETE].append(line)
        elif source[0] == '"' and source.count('"') == 1:
            raise UsageError(f"{path}, line {line}: a quotation mark is not closed; a term cannot hold a tab")
        elif problem := problem_with(source, target):
            raise UsageError(f"{path}, line {line}: {problem}")
        elif terms.setdefault(source, target) != target:
            skipped[REPEATED].append(line)
    if text.ragged:
        raise UsageError(
            f"{path}, line {text.ragged[0]}: more cells than the other rows; "
            "put a term with a separator in it in quotation marks"
        )
    if not terms:
        raise UsageError(f"{path} has no terms")
    for warning in text.warnings:
        log.warning(warning)
    for reason, lines in skipped.items():
        if lines:
            log.warning(
                f"{path}, line {lines[0]}: {reason}; such entries are skipped ({len(lines):,} in all)"
            )
    return terms


def read_memory(
    paths: Sequence[Path], options: ReadOptions, readability: Readability | None = None
) -> TranslationMemory:
    """Of a source's several translations the newest is used: by date, or else the first file's last."""
    units: dict[str, str] = {}
    dates: dict[str, str] = {}
    options = replace(options, for_model=True, keeps_mt=False, keeps_dates=True)
    corpora = [each for path in paths for each in corpora_at(_with_partner(path, options), options)]
    for corpus in reversed(corpora):
        text = corpus.open(options.usual_langs)
        rows = _in_direction(text, corpus.name, readability)
        if not (read := _add_units(units, dates, text.remarks, rows)):
            raise UsageError(f"{corpus.name} holds no pair with text on both sides (read as: {text.layout})")
        if len(units) > MAX_UNITS:
            raise UsageError(f"{corpus.name} takes the memory past the limit of {MAX_UNITS:,} units")
        log.info(f"Memory: {read:,} units from {corpus.name} ({text.layout})")
        for warning in text.warnings:
            log.warning(warning)
        if text.ragged:
            log.warning(
                f"{corpus.name}, line {text.ragged[0]}: more cells than the other rows; "
                f"such rows are skipped ({len(text.ragged):,} in all)"
            )
    return TranslationMemory(units, dates)


def read_corrections(path: Path, options: ReadOptions) -> TranslationMemory:
    """One file serves all of a server's pairs, so only the units of this direction count."""
    units: dict[str, str] = {}
    dates: dict[str, str] = {}
    if path.stat().st_size:
        reader = XmlReader(path, replace(options, keeps_mt=False, keeps_dates=True), {"header", "tu"})
        rows = (
            (line, (texts[both[0]], texts[both[1]]))
            for line, texts in tmx_records(reader)
            if (both := find_both(options.wanted, list(texts))) and both[0] == next(iter(texts))
        )
        _add_units(units, dates, reader.remarks, rows)
    return TranslationMemory(units, dates)


def _add_units(
    units: dict[str, str], dates: dict[str, str], remarks: Remarks, rows: Iterable[Numbered]
) -> int:
    """Returns how many there were."""
    count = 0
    for line, (source, target) in rows:
        if source and target:
            count, source, date = count + 1, canonical(source), remarks.dates.pop((line, target), "")
            if not "" < date < dates.get(source, ""):
                units.pop(source, None)
                dates.pop(source, None)
                units[source] = target
                dates.update({source: date} if date else {})
    return count


def versions(paths: Sequence[Path], options: ReadOptions) -> list[object]:
    """Differs whenever reading them would give something else."""
    named = [each for path in paths for each in _with_partner(path, options)]
    files = [file for path in named for file in (path, *sorted(path.rglob("*"))) if file.is_file()]
    return [options, paths, *((s.st_ino, s.st_mtime_ns, s.st_size) for s in map(Path.stat, files))]


def _with_partner(path: Path, options: ReadOptions) -> tuple[Path, ...]:
    """`old.de` and `old.en` are one memory, and either name means both."""
    own = language_in_name(path)
    if not own or not options.langs or not path.is_file() or format_of(path) not in (None, *ONE_SIDED):
        return (path,)
    before, _, after = path.name.rpartition(own)
    names = [
        path if closeness(wanted, own) else path.with_name(before + wanted + after)
        for wanted in options.langs
    ]
    return tuple(names) if names.count(path) == 1 and all(name.is_file() for name in names) else (path,)
