"""What the first pass leaves in a run's data folder: its findings, the kept pairs and the rejected."""

import hashlib
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from io import BufferedRandom, BufferedReader
from pathlib import Path
from typing import IO

from pydantic import BaseModel

from nmt.corpus.corpora import CorpusFiles
from nmt.corpus.direction import CorpusFindings
from nmt.corpus.manifests import VERSION, Manifest, load_manifest
from nmt.formats.reader import Pair
from nmt.system.files import replacing, sha256_of
from nmt.text.directions import Direction

KEPT_FILE, REJECTED_FILE = "kept.txt", "rejected.tsv"
READ_BYTES = 1 << 20
SURVEY_FILE = f"survey{VERSION}.json"  # so that what earlier readers found stays beside it
READERS = 2  # raise it when the same files would give other pairs


class Example(BaseModel):
    """A pair for validation or test."""

    source: str
    target: str
    tag: str | None


def mirrored(examples: Iterable[Example], reverse: Direction | None) -> list[Example]:
    return [
        Example(source=each.target, target=each.source, tag=reverse.tag)
        for each in examples
        if reverse and each.source and each.target
    ]


def is_among(
    examples: Sequence[Example], key: Callable[[str], str], corpus: CorpusFiles
) -> Callable[[Pair], bool]:
    """Tells the pairs of a corpus that would give away the `examples`."""
    keys = {key(each.source) for each in examples}
    if not (corpus.reverse or corpus.is_mirror or corpus.is_related):
        return lambda pair: bool(keys) and key(pair[0]) in keys
    keys.update(key(each.target) for each in examples)
    return lambda pair: key(pair[0]) in keys or key(pair[1]) in keys


class Findings(Manifest):
    train: list[CorpusFindings]
    valid: list[Example]
    test: list[Example]
    held_out: int = 0  # training pairs that share a source with `valid`, if it was drawn from them
    overlap: int = 0  # pairs of a given `valid` whose source is also in training
    warnings: list[str]
    readers: int = 0  # `READERS`, as it was when the files were read


def stored_findings(folder: Path) -> Findings | None:
    """The latest in a run's data folder, whatever has become of its files."""
    surveys = (load_manifest(Findings, path, None) for path in sorted(folder.glob("survey*.json"))[::-1])
    return next(filter(None, surveys), None)


class CleanedText:
    """In `kept`, each source's line is followed by its target's."""

    def __init__(self, kept: BufferedReader | BufferedRandom, rejected: IO[bytes] | None = None) -> None:
        self.kept, self.rejected = kept, rejected
        for file in filter(None, (kept, rejected)):
            weakref.finalize(self, file.close)

    def pairs(self, corpus: CorpusFindings) -> Iterator[Pair]:
        at, stop = corpus.start, corpus.start + corpus.size
        while at < stop:
            self.kept.seek(at)
            text = self.kept.read(min(READ_BYTES, stop - at))
            while not text.endswith(b"\n") or text.count(b"\n") % 2:
                text += self.kept.readline()
            at += len(text)
            sides = text.decode().split("\n")
            yield from zip(sides[:-1:2], sides[1::2], strict=True)

    def checksums(self) -> dict[str, str]:
        """Not of the rejected pairs, which are the user's to edit or delete."""
        self.kept.seek(0)
        return {KEPT_FILE: hashlib.file_digest(self.kept, "sha256").hexdigest()}

    def save(self, folder: Path) -> None:
        path = folder / KEPT_FILE
        if not path.is_file() or sha256_of(path) != self.checksums()[KEPT_FILE]:
            _copy(self.kept, path)
        if self.rejected:
            _copy(self.rejected, folder / REJECTED_FILE)


def nameless_file(near: Path | None) -> BufferedRandom:
    """Nothing of it outlasts the process. The system's temporary folder may be memory, so it comes last."""
    folders = (each for each in (near.absolute().parents if near else ()) if each.is_dir())
    try:
        return tempfile.TemporaryFile(dir=next(folders, Path()))
    except OSError:
        return tempfile.TemporaryFile()


def _copy(file: IO[bytes], path: Path) -> None:
    file.seek(0)
    with replacing(path) as copy:
        shutil.copyfileobj(file, copy)
