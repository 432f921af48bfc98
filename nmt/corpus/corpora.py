"""Any corpus as a stream of sentence pairs."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from nmt.config.schema import Corpus, DataConfig
from nmt.corpus import synthetic
from nmt.corpus.discovery import Discovery, text_files
from nmt.corpus.download import fetch
from nmt.corpus.one_side import OneSide, Role, open_side
from nmt.corpus.two_files import MORE_FILES, name_of, read_message_files, read_two_files
from nmt.errors import UsageError
from nmt.formats import format_of, read_parallel
from nmt.formats.archives import ArchiveMember, is_archive, members
from nmt.formats.reader import RANGE, LeftOut, Numbered, Pair, ParallelText, ReadOptions, is_reversed
from nmt.formats.set_names import Purpose
from nmt.formats.tables import REJECTED_HEADER
from nmt.formats.usfm import read_verses
from nmt.text.directions import RELATED, Direction
from nmt.text.lines import InputFile

SPACES = re.compile("[ \n]+")
MOST_BLANKS = 100_000  # pairs in a row that are held back in case they end the corpus


@dataclass(frozen=True)
class CorpusFiles:
    """A corpus whose files are at hand."""

    files: tuple[InputFile, ...] = ()
    options: ReadOptions = ReadOptions()
    weight: float = 1.0
    tag: str | None = None
    direction: Direction | None = None  # only in a run that has tags for its languages
    reverse: Direction | None = None  # that it is also learned in
    is_auto_tagged: bool = False
    is_mirror: bool = False  # another corpus's pairs, from target to source
    is_related: bool = False
    repeats: float = 1.0  # the factor of `weight` that was chosen by the corpus's size

    @property
    def name(self) -> str:
        return name_of(self.files)

    @property
    def paths(self) -> tuple[Path, ...]:
        """Where each file lies on the disk: for a member of an archive, that is the archive."""
        return tuple(map(_outermost, self.files))

    def open(self, usual_langs: Pair | None = None, left_out: LeftOut | None = None) -> ParallelText:
        """Its pairs, tidied. Where it has `usual_langs` and nothing else was asked for, those are read."""
        options = replace(
            self.options, usual_langs=self.options.usual_langs or usual_langs, left_out=left_out
        )
        if len(self.files) > 2:
            text = read_message_files(self.files, options)
        elif len(self.files) == 2:
            text = read_two_files(self.files[0], self.files[1], options)
        else:
            text = read_parallel(self.files[0], options)
        if text.header and text.header.cells[:5] == REJECTED_HEADER and not options.columns:
            problem = f"{self.name} holds the pairs that cleaning rejected, not the kept"
            options.doubt(text.remarks, problem, "to use them all the same, give --columns 4 5")
        may_turn = self.is_related or len(self.files) == 2 and (not self.tag or self.is_auto_tagged)
        if may_turn and text.langs and is_reversed(options.wanted, text.langs):
            self._turn(text, text.langs, options)
        text.rows = _with_ranges_joined(_tidied(text.rows))
        return text

    def _turn(self, text: ParallelText, named: Pair, options: ReadOptions) -> None:
        """Two files in the other order than the first corpus's. Against --langs, either may be the slip."""
        if options.langs:
            problem = f"{self.name} is {named[0]} to {named[1]}, but --langs is {' '.join(options.langs)}"
            options.doubt(text.remarks, problem, "give the source first in both")
        else:
            text.rows = ((line, (target, source)) for line, (source, target) in text.rows)
            text.langs, text.layout = (named[1], named[0]), f"{text.layout}, turned round"


@dataclass(frozen=True, kw_only=True)
class SyntheticCorpus(CorpusFiles):
    """A part of the demo grammar's output, which reads like files."""

    start: int
    stop: int
    name = "synthetic English-German"

    def open(self, usual_langs: Pair | None = None, left_out: LeftOut | None = None) -> ParallelText:
        pairs = synthetic.distinct_pairs(self.stop)[self.start :]
        layout = "generated from a small grammar, not real text"
        return ParallelText(enumerate(pairs, 1), synthetic.LANGS, layout)


@dataclass(frozen=True)
class Corpora:
    train: tuple[CorpusFiles, ...]
    valid: CorpusFiles | None
    test: CorpusFiles | None

    @property
    def scored(self) -> tuple[CorpusFiles | None, CorpusFiles | None]:
        return self.valid, self.test

    @property
    def own(self) -> list[CorpusFiles]:
        """The training corpora as the user gave them. They come first."""
        return [each for each in self.train if not each.is_mirror and not each.is_related]

    @property
    def directions(self) -> tuple[Direction, ...]:
        return tuple(dict.fromkeys(each.direction for each in self.train if each.direction))


def locate(data: DataConfig, is_stored: bool = False, taken: Sequence[str] = ()) -> Corpora:
    """Finds or downloads every file. A folder or an archive becomes the corpora in it.

    `is_stored` is for the data of a run that has begun: see `ReadOptions`. Where `taken` names training
    corpora in a folder or an archive, those are taken again unread.
    """
    if not data.train and not data.synthetic:
        raise UsageError("no training data: give --train SOURCE TARGET, or a recipe such as `demo`")
    if data.train and data.synthetic:
        raise UsageError("data.synthetic takes the place of data.train; set only one of them")
    train: list[CorpusFiles] = []

    def located(corpus: Corpus, purpose: Purpose, data: DataConfig = data) -> list[CorpusFiles]:
        if corpus.tag is not None and corpus.tag.split() != [corpus.tag]:
            raise UsageError(f"the tag {corpus.tag!r} must be one word, such as <bt>")
        paths = [Path(file) if isinstance(file, str) else fetch(file) for file in corpus.files]
        options = ReadOptions(
            corpus.encoding or data.encoding,
            corpus.langs or data.langs,
            corpus.columns or data.columns,
            encoding_given=corpus.encoding is not None,
            purpose=purpose,
            keeps_mt=data.keep_mt or purpose != "train",
            is_stored=is_stored,
        )
        if len(paths) == 1 and holds_files(paths[0]):
            if purpose == "train" and taken and (again := _named(paths[0], taken)):
                return [CorpusFiles(files, options, corpus.weight, corpus.tag) for files in again]
            if train and not options.langs:
                options = replace(options, usual_langs=train[0].open().langs)
        found = corpora_at(paths, options, purpose)
        return [replace(each, weight=corpus.weight, tag=corpus.tag) for each in found]

    for corpus in data.train:
        train += located(corpus, "train")
    valid = located(data.valid, "valid")[0] if data.valid else None
    test = located(data.test, "test")[0] if data.test else None
    if any(holds_files(Path(str(corpus.files[0]))) for corpus in data.train):  # which may hold those two
        scored = {_identity(corpus) for corpus in (valid, test) if corpus}
        train = [corpus for corpus in train if _identity(corpus) not in scored] or train
    if not train:
        held = synthetic.HELD_OUT
        train = [SyntheticCorpus(start=2 * held, stop=2 * held + data.synthetic)]
        valid, test = (
            valid or SyntheticCorpus(start=0, stop=held),
            test or SyntheticCorpus(start=held, stop=2 * held),
        )
    usual = data.related and (train[0].options.langs or train[0].open().langs)
    for number, corpus in enumerate(data.related, 1):  # --langs and --columns describe the user's own pair
        tag = f"{RELATED}{number}>"
        train += [
            replace(each, options=replace(each.options, usual_langs=usual or None), tag=tag, is_related=True)
            for each in located(corpus, "train", data.model_copy(update={"langs": None, "columns": None}))
        ]
    return Corpora(tuple(train), valid, test)


def _identity(corpus: CorpusFiles) -> frozenset[str]:
    return frozenset(os.path.realpath(str(file)) for file in corpus.files)


def _named(place: Path, names: Sequence[str]) -> list[tuple[InputFile, ...]]:
    if any(name.endswith(MORE_FILES) for name in names):  # those have to be found again
        return []
    files = {str(file): file for file in text_files(place)}
    corpora = ([name] if name in files else name.split(" + ") for name in names)
    return [tuple(files[side] for side in sides) for sides in corpora if files.keys() >= set(sides)]


def holds_files(path: Path) -> bool:
    return path.is_dir() or path.is_file() and is_archive(path)


def corpora_at(paths: Sequence[Path], options: ReadOptions, purpose: Purpose = "train") -> list[CorpusFiles]:
    """The corpus of one or two files, or those in a folder or an archive; only for training, several."""
    if len(paths) == 2 and all(map(holds_files, paths)) and (books := _same_books(paths, options)):
        if purpose != "train" and len(books) > 1:
            raise UsageError(f"--{purpose} takes one book, but {paths[0]} holds {len(books)}")
        return [CorpusFiles(files, options) for files in books]
    if len(paths) == 2 or not holds_files(paths[0]):
        return [CorpusFiles(tuple(map(_one_file, paths)), options)]
    corpora, langs = Discovery(paths[0], options).corpora(purpose)
    return [CorpusFiles(files, replace(options, usual_langs=langs)) for files in corpora]


def _same_books(places: Sequence[Path], options: ReadOptions) -> list[tuple[InputFile, ...]]:
    """Of two Bibles in USFM. Each project names its files in its own way, but a book names itself."""
    files = ([file for file in text_files(place) if format_of(file) == "usfm"] for place in places)
    source, target = (
        {book: file for file in side for book, _, _ in read_verses(file, options.encoding)} for side in files
    )
    if source and target and source.keys().isdisjoint(target):
        raise UsageError(f"{places[0]} and {places[1]} have no book in common")
    return list(dict.fromkeys((file, target[book]) for book, file in source.items() if book in target))


def _one_file(path: Path) -> InputFile:
    """An archive may stand for the only file in it."""
    if not path.exists():
        raise UsageError(f"cannot read {path}: no such file")
    if path.is_dir():
        raise UsageError(f"cannot read {path}: it is a folder, which cannot be one side; give it alone")
    if not path.is_file():
        raise UsageError(f"{path} is a pipe or device, but it is read several times; save it first")
    if not is_archive(path):
        return path
    inside = members(path)
    if len(inside) != 1:
        raise UsageError(f"{path} holds {len(inside):,} files, so it cannot be one side; give it alone")
    return inside[0]


def _outermost(file: InputFile) -> Path:
    return _outermost(file.archive) if isinstance(file, ArchiveMember) else Path(str(file))


def sides_at(path: Path, options: ReadOptions, role: Role | None) -> list[OneSide]:
    """One side of a file, or of the test set in an archive. With no role, all of the text."""
    if not holds_files(path):
        return open_side(path, options, role)
    if path.is_file() and len(inside := members(path)) == 1:
        return open_side(inside[0], options, role)
    if role is None:
        return [side for file in text_files(path) for side in open_side(file, options)]
    if path.is_dir():
        raise UsageError(f"cannot read {path}: it is a folder")
    (corpus,) = corpora_at([path], options, "test")
    if len(corpus.files) > 2:
        raise UsageError(f"cannot read {path}: it holds several files of messages")
    return open_side(corpus.files[-1 if role != "src" else 0], corpus.options, role)


def read_segments(path: str | InputFile, encoding: str = "utf-8", role: Role | None = None) -> Iterator[str]:
    """The texts of a file in any format, one for each line or segment.

    Of a file that holds both sides, `role` picks one. With none, it gives both.
    """
    file, options = Path(path) if isinstance(path, str) else path, ReadOptions(encoding)
    sides = sides_at(file, options, role) if isinstance(file, Path) else open_side(file, options, role)
    return chain.from_iterable(side.lines for side in sides[: 1 if role else None])


def _with_ranges_joined(rows: Iterable[Numbered]) -> Iterator[Numbered]:
    """Verses that one side tells together are one pair. A side that lacks any of them is left empty."""
    held: Numbered | None = None
    for line, pair in rows:
        if held and RANGE in pair:
            source, target = (
                before if own == RANGE else before and own and f"{before} {own}"
                for before, own in zip(held[1], pair, strict=True)
            )
            held = held[0], (source, target)
            continue
        if held:
            yield held
        held = line, pair
    if held:
        yield held


def _tidied(rows: Iterable[Numbered]) -> Iterator[Numbered]:
    """With spaces as the model will see them, and without the blank pairs at the end."""
    blanks: list[int] = []
    for line, (source, target) in rows:
        source, target = source.strip(), target.strip()
        if not source and not target and len(blanks) < MOST_BLANKS:
            blanks.append(line)
            continue
        if blanks:
            yield from ((blank, ("", "")) for blank in blanks)
            blanks.clear()
        if "  " in source or "\n" in source:
            source = SPACES.sub(" ", source)
        if "  " in target or "\n" in target:
            target = SPACES.sub(" ", target)
        yield line, (source, target)
