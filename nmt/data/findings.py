"""What the first pass over the data found, as a run's data folder keeps it."""

from pathlib import Path

from pydantic import BaseModel

from nmt.corpus.direction import CorpusFindings
from nmt.corpus.manifests import VERSION, Manifest, load_manifest

SURVEY_FILE = f"survey{VERSION}.json"  # so that what earlier readers found stays beside it
READERS = 2  # raise it when the same files would give other pairs


class Example(BaseModel):
    """A pair for validation or test."""

    source: str
    target: str
    tag: str | None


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
