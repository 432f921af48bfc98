"""The first pass over the data: read and check everything, before anything is written."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pydantic import BaseModel
from tqdm import tqdm

from nmt.config.schema import DataConfig
from nmt.corpus.corpora import Corpora, CorpusFiles, locate
from nmt.corpus.direction import CorpusFindings, language_warnings, mixed_targets, repeated_corpora
from nmt.corpus.holdout import Holdout
from nmt.corpus.manifests import VERSION, Manifest, digest, load_manifest
from nmt.errors import UsageError
from nmt.formats.reader import UNKNOWN_LANGS, Pair
from nmt.spans.masking import masked
from nmt.system.files import sha256_of
from nmt.text.languages import as_code

SURVEY_FILE = f"survey{VERSION}.json"  # so that what earlier readers found stays beside it
READERS = 1  # raise it when the same files would give other pairs
BLOCK_CHARACTERS = 2_000_000  # of text in memory at once


class Example(BaseModel):
    """A pair for validation or test."""

    source: str
    target: str
    tag: str | None


class Findings(Manifest):
    train: list[CorpusFindings]
    valid: list[Example]
    test: list[Example]
    held_out: int  # training pairs that share a source with `valid`, if it was drawn from them
    overlap: int  # pairs of a given `valid` whose source is also in training
    warnings: list[str]
    readers: int = 0  # `READERS`, as it was when the files were read


@dataclass(frozen=True)
class Survey:
    data: DataConfig
    seed: int
    corpora: Corpora
    findings: Findings
    checksums: list[str]  # of the files: training, validation, test
    masks: bool = False  # its training pairs come without markup, and with stand-ins

    @property
    def pairs(self) -> int:
        """Training pairs, before those too long or too unequal in pieces are dropped."""
        return sum(corpus.usable for corpus in self.findings.train) - self.findings.held_out

    @property
    def langs(self) -> Pair:
        asked, found = self.corpora.train[0].options.langs, self.findings.train[0].langs
        source, target = asked or found or UNKNOWN_LANGS
        return as_code(source), as_code(target)

    @property
    def tags(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(corpus.tag for corpus in self.corpora.train if corpus.tag))

    @property
    def fingerprint(self) -> str:
        """Of the training and validation pairs, whatever their files' names, formats and line ends."""
        content = hashlib.sha256()
        for corpus, found in zip(self.corpora.train, self.findings.train, strict=True):
            content.update(f"{corpus.tag or ''}\n{found.digest}\n".encode())
        for example in self.findings.valid:
            content.update(f"{example.tag or ''}\n{example.source}\n{example.target}\n".encode())
        return content.hexdigest()

    @property
    def files_fingerprint(self) -> str:
        """Of the bytes of the same files, which unlike their pairs no correction of a reader can change."""
        tested = len(self.corpora.test.paths) if self.corpora.test else 0
        return digest(self.checksums[: len(self.checksums) - tested], version=1) if self.data.train else ""

    def training_blocks(self, index: int, activity: str) -> Iterator[list[Pair]]:
        """Reads one corpus again, without its empty and held-out pairs."""
        corpus, found = self.corpora.train[index], self.findings.train[index]
        held = {example.source for example in self.findings.valid} if self.findings.held_out else set()
        text = corpus.open(self.findings.train[0].langs if index else None)
        content = hashlib.sha256()
        for block in _blocks(text.pairs, activity, found.read):
            usable = [pair for pair in block if pair[0] and pair[1]]
            content.update(_as_bytes(usable))
            kept = [pair for pair in usable if pair[0] not in held]
            yield masked(kept) if self.masks else kept
        if content.hexdigest() != found.digest:
            raise UsageError(f"{corpus.name} changed while it was being read")


def survey(data: DataConfig, seed: int, folder: Path | None = None, is_stored: bool = False) -> Survey:
    """Writes nothing but downloads. What `prepare` left in `folder` is reused if the files are unchanged."""
    corpora = locate(data, is_stored)
    checksums, key = _identity(corpora, data)
    findings = load_manifest(Findings, folder / SURVEY_FILE, key) if folder else None
    if not findings or findings.readers != READERS:
        findings = _read_everything(corpora, data, key)
    return Survey(data, seed, corpora, findings, checksums)


def earlier_survey(data: DataConfig, seed: int, folder: Path) -> Survey | None:
    """What earlier readers left in `folder`. The caller must check that the files are the same."""
    findings = load_manifest(Findings, folder / SURVEY_FILE, None)
    if not findings or findings.readers == READERS:
        return None
    corpora = locate(data, is_stored=True, taken=[corpus.name for corpus in findings.train])
    checksums, key = _identity(corpora, data)
    if key != findings.key:  # a run may be given another test set
        findings.key, findings.test = key, _read_examples(corpora.test, corpora, findings.train[0].langs, [])
    return (
        Survey(data, seed, corpora, findings, checksums)
        if len(corpora.train) == len(findings.train)
        else None
    )


def stored_findings(folder: Path) -> Findings | None:
    """The latest in a run's data folder, whatever has become of its files."""
    surveys = (load_manifest(Findings, path, None) for path in sorted(folder.glob("survey*.json"))[::-1])
    return next(filter(None, surveys), None)


def _identity(corpora: Corpora, data: DataConfig) -> tuple[list[str], str]:
    """The files' checksums, and the key of their findings."""
    everything = [corpus for corpus in (*corpora.train, corpora.valid, corpora.test) if corpus]
    checksum = cache(sha256_of)  # an archive holds many corpora
    try:
        checksums = [checksum(path) for corpus in everything for path in corpus.paths]
    except OSError as error:
        raise UsageError(f"cannot read {error.filename or 'the data'}: {error.strerror}") from None
    return checksums, digest(data.model_dump(), checksums, [corpus.name for corpus in everything])


def _read_everything(corpora: Corpora, data: DataConfig, key: str) -> Findings:
    warnings: list[str] = []
    langs = corpora.train[0].open().langs
    valid = _read_examples(corpora.valid, corpora, langs, warnings)
    test = _read_examples(corpora.test, corpora, langs, warnings)
    unseen = {example.source for example in (*valid, *test)}
    holdout = Holdout(data.holdout)

    train = []
    for index, corpus in enumerate(corpora.train):
        text = corpus.open(langs if index else None)
        found = CorpusFindings(name=corpus.name, layout=text.layout, langs=text.langs)
        for block in _usable_blocks(text.pairs, found, data.max_length):
            if unseen:
                unseen.difference_update([source for source, _ in block])
            if not valid:
                holdout.offer(block, index)
        found.ragged, found.first_ragged_line = len(text.ragged), min(text.ragged, default=0)
        found.read += found.ragged
        warnings += text.warnings + language_warnings(corpus, text.langs, None if corpus.tag else langs)
        train.append(found)
    warnings += repeated_corpora(corpora.train, train) + mixed_targets(corpora.train, train)

    if tested := _count_seen(test, unseen):
        warnings.append(
            f"{tested:,} of {len(test):,} test sources are also in the training data, "
            "which flatters the test score"
        )
    overlap = _count_seen(valid, unseen)
    held = [] if valid else holdout.choose(sum(found.usable for found in train))
    valid += [Example(source=p.source, target=p.target, tag=corpora.train[p.corpus].tag) for p in held]
    if not valid:
        raise UsageError(
            f"{train[0].name} has only one source sentence, so none can be held out; give --valid"
        )
    return Findings(
        key=key,
        train=train,
        valid=valid,
        test=test,
        held_out=sum(pair.copies for pair in held),
        overlap=overlap,
        warnings=warnings,
        readers=READERS,
    )


def _count_seen(examples: list[Example], unseen: set[str]) -> int:
    return sum(bool(example.source) and example.source not in unseen for example in examples)


def _usable_blocks(pairs: Iterable[Pair], found: CorpusFindings, max_length: int) -> Iterator[list[Pair]]:
    """The pairs with text on both sides. Fills in `found`, and refuses a corpus that can give nothing."""
    content, any_short = hashlib.sha256(), False
    for block in _blocks(pairs, "reading", None):
        usable = [pair for pair in block if pair[0] and pair[1]]
        found.first_pair = found.first_pair or next(iter(usable), None)
        found.read += len(block)
        found.only_copies = found.only_copies and all(source == target for source, target in usable)
        found.empty += len(block) - len(usable)
        content.update(text := _as_bytes(usable))
        found.size += len(text)
        # A word is at least one piece, so this much is known without a vocabulary.
        any_short = any_short or any(max(side.count(" ") for side in pair) < max_length for pair in usable)
        yield usable
    found.digest = content.hexdigest()
    if not found.usable:
        raise UsageError(f"{found.name} holds no pair with text on both sides (read as: {found.layout})")
    if not any_short:
        raise UsageError(
            f"all {found.usable:,} pairs of {found.name} are too long: over {max_length} pieces on a side. "
            "Put one sentence on each line, or raise data.max_length"
        )


def _as_bytes(pairs: Iterable[Pair]) -> bytes:
    return "".join([f"{source}\n{target}\n" for source, target in pairs]).encode()


def _read_examples(
    corpus: CorpusFiles | None, corpora: Corpora, langs: Pair | None, warnings: list[str]
) -> list[Example]:
    if corpus is None:
        return []
    tags = {trained.tag for trained in corpora.train}
    tag = corpus.tag or (next(iter(tags)) if len(tags) == 1 else None)
    if tag not in tags:
        known = ", ".join(sorted(filter(None, tags))) or "they have none"
        raise UsageError(f"{corpus.name} needs a `tag` that a training corpus has ({known})")
    text = corpus.open(langs)
    pairs = [pair for pair in text.pairs if any(pair)]
    complete = [pair for pair in pairs if all(pair)]
    if not complete:
        raise UsageError(f"{corpus.name} holds no pair with text on both sides (read as: {text.layout})")
    # Two files are scored whole, as `nmt translate` and `nmt eval` would score them.
    kept = pairs if len(corpus.files) == 2 else complete
    if left_out := len(pairs) - len(kept) + len(text.ragged):
        warnings.append(f"{corpus.name}: left out {left_out:,} pairs with an empty side or extra cells")
    warnings += text.warnings + language_warnings(corpus, text.langs, None if tag else langs, is_scored=True)
    return [Example(source=source, target=target, tag=tag) for source, target in kept]


def pairs_bar(activity: str, total: int | None, quiet: bool = False) -> tqdm:
    off = quiet or None  # None shows it only on a terminal
    return tqdm(desc=activity, total=total, unit=" pairs", unit_scale=True, delay=2, leave=False, disable=off)


def _blocks(pairs: Iterable[Pair], activity: str, total: int | None) -> Iterator[list[Pair]]:
    block, size = [], 0
    with pairs_bar(activity, total) as bar:
        for pair in pairs:
            block.append(pair)
            size += len(pair[0]) + len(pair[1]) + 16  # even an empty pair takes room
            if size >= BLOCK_CHARACTERS:
                yield block
                bar.update(len(block))
                block, size = [], 0
    yield block
