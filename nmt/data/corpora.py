"""Any corpus as a stream of sentence pairs."""

import re
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path

from nmt.config.schema import Corpus, DataConfig
from nmt.data import synthetic
from nmt.data.download import fetch
from nmt.data.formats import read_parallel
from nmt.data.formats.sides import LeftOut, Numbered, Pair, ParallelText, ReadOptions
from nmt.errors import UsageError
from nmt.text.languages import language_in_name, unpacked_name
from nmt.text.lines import read_lines

CONTAINER_SUFFIXES = {".xlsx", ".xls", ".ods", ".parquet", ".zip", ".tar", ".tgz", ".zst"}
SPACES = re.compile("[ \n]+")


@dataclass(frozen=True)
class CorpusFiles:
    """A corpus whose files are at hand."""

    paths: tuple[Path, ...]
    options: ReadOptions
    weight: float = 1.0
    tag: str | None = None

    @property
    def name(self) -> str:
        return " + ".join(map(str, self.paths))

    def open(self, usual_langs: Pair | None = None, left_out: LeftOut | None = None) -> ParallelText:
        """Its pairs, tidied. Where it has `usual_langs` and nothing else was asked for, those are read."""
        text = self._open_format(replace(self.options, usual_langs=usual_langs, left_out=left_out))
        text.rows = _tidied(text.rows)
        return text

    def _open_format(self, options: ReadOptions) -> ParallelText:
        if len(self.paths) == 2:
            source, target = map(language_in_name, self.paths)
            langs = (source, target) if source and target and source != target else None
            return ParallelText(
                _aligned(self.paths[0], self.paths[1], options.encoding), langs, "line by line"
            )
        return read_parallel(self.paths[0], options)


@dataclass(frozen=True)
class SyntheticCorpus:
    """A part of the demo grammar's output, which reads like files."""

    start: int
    stop: int
    paths: tuple[Path, ...] = ()
    options: ReadOptions = ReadOptions()
    weight: float = 1.0
    tag: str | None = None
    name: str = "synthetic English-German"

    def open(self, usual_langs: Pair | None = None, left_out: LeftOut | None = None) -> ParallelText:
        pairs = synthetic.distinct_pairs(self.stop)[self.start :]
        return ParallelText(
            enumerate(pairs, 1), synthetic.LANGS, "generated from a small grammar, not real text"
        )


Readable = CorpusFiles | SyntheticCorpus


@dataclass(frozen=True)
class Corpora:
    train: tuple[Readable, ...]
    valid: Readable | None
    test: Readable | None


def locate(data: DataConfig) -> Corpora:
    """Finds or downloads every file."""
    if not data.train and not data.synthetic:
        raise UsageError("no training data: give --train SOURCE TARGET, or a recipe such as `demo`")
    if data.train and data.synthetic:
        raise UsageError("data.synthetic takes the place of data.train; set only one of them")
    train = tuple(_locate(corpus, data) for corpus in data.train)
    valid, test = (_locate(corpus, data) if corpus else None for corpus in (data.valid, data.test))
    if train:
        return Corpora(train, valid, test)
    held = synthetic.HELD_OUT
    return Corpora(
        (SyntheticCorpus(2 * held, 2 * held + data.synthetic),),
        valid or SyntheticCorpus(0, held),
        test or SyntheticCorpus(held, 2 * held),
    )


def _locate(corpus: Corpus, data: DataConfig) -> CorpusFiles:
    if corpus.tag is not None and corpus.tag.split() != [corpus.tag]:
        raise UsageError(f"the tag {corpus.tag!r} must be one word, such as <bt>")
    paths = tuple(Path(file) if isinstance(file, str) else fetch(file) for file in corpus.files)
    for path in paths:
        check_readable(path)
    options = ReadOptions(
        corpus.encoding or data.encoding, corpus.langs or data.langs, corpus.columns or data.columns
    )
    return CorpusFiles(paths, options, corpus.weight, corpus.tag)


def check_readable(path: Path) -> None:
    if not path.exists():
        raise UsageError(f"cannot read {path}: no such file")
    if path.is_dir():
        raise UsageError(f"cannot read {path}: it is a folder")
    if not path.is_file():
        raise UsageError(f"{path} is a pipe or device, but it is read several times; save it first")
    if (suffix := unpacked_name(path).suffix.lower()) in CONTAINER_SUFFIXES:
        raise UsageError(f"cannot read {path}: unpack {suffix} files, or save them as CSV, first")


def _aligned(source_path: Path, target_path: Path, encoding: str) -> Iterator[Numbered]:
    """Line by line. One file may go on after the other only with blank lines."""
    lines = zip_longest(read_lines(source_path, encoding), read_lines(target_path, encoding))
    for shared, (source, target) in enumerate(lines):
        if source is not None and target is not None:
            yield shared + 1, (source, target)
            continue
        longer = int(source is None)
        counts, blank = [shared, shared], not (source or target or "").strip()
        counts[longer] += 1
        for rest in lines:
            counts[longer] += 1
            blank = blank and not rest[longer].strip()
        if not blank:
            raise UsageError(
                f"{source_path} has {counts[0]:,} lines but {target_path} has {counts[1]:,}; "
                "they must match line by line"
            )


def _tidied(rows: Iterable[Numbered]) -> Iterator[Numbered]:
    """With spaces as the model will see them, and without the blank pairs at the end."""
    blanks = array("Q")
    for line, (source, target) in rows:
        source, target = source.strip(), target.strip()
        if not source and not target:
            blanks.append(line)
            continue
        if blanks:
            yield from ((blank, ("", "")) for blank in blanks)
            del blanks[:]
        if "  " in source or "\n" in source:
            source = SPACES.sub(" ", source)
        if "  " in target or "\n" in target:
            target = SPACES.sub(" ", target)
        yield line, (source, target)
