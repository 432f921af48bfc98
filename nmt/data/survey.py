"""A run's text: its corpora, what they were found to hold, and the pairs that it trains on."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import filterfalse
from pathlib import Path

from nmt.cleaning.cleaner import CORPUS_SAMPLE
from nmt.cleaning.line_filters import spelling_key
from nmt.config.schema import DataConfig
from nmt.corpus.corpora import Corpora, locate
from nmt.corpus.holdout import HeldPair, Holdout
from nmt.corpus.language_tags import weighted, with_directions
from nmt.corpus.manifests import digest, load_manifest, save_manifest
from nmt.data.findings import (
    KEPT_FILE,
    READERS,
    SURVEY_FILE,
    CleanedText,
    Example,
    Findings,
    is_among,
    mirrored,
)
from nmt.data.first_pass import FirstPass, as_bytes, blocks, read_examples
from nmt.errors import UsageError
from nmt.formats.reader import UNKNOWN_LANGS, Pair
from nmt.spans.masking import masked
from nmt.system.files import sha256_of
from nmt.text.directions import by_prefix, prefix_of
from nmt.text.languages import as_code
from nmt.text.units import are_terms


@dataclass(frozen=True)
class Survey:
    data: DataConfig
    seed: int
    corpora: Corpora
    findings: Findings
    checksums: list[str]  # of the files: training, validation, test
    cleaned: CleanedText | None = None
    masks: bool = False  # its training pairs come without markup, and with stand-ins

    @property
    def pairs(self) -> int:
        """The user's own, each once, before those too long or too unequal in pieces are dropped."""
        own = self.findings.train[: len(self.corpora.own)]
        return sum(corpus.usable for corpus in own) - self.findings.held_out

    @property
    def langs(self) -> Pair:
        asked, found = self.corpora.train[0].options.langs, self.findings.train[0].langs
        source, target = asked or found or UNKNOWN_LANGS
        return as_code(source), as_code(target)

    @property
    def holds_nothing_out(self) -> bool:
        """Though it was given no validation set."""
        return not self.data.holdout and not self.corpora.valid and not self.data.synthetic

    @property
    def borrowed(self) -> float:
        """The reversed and the related pairs of an epoch, for each of the user's own."""
        both = zip(self.corpora.train, self.findings.train, strict=True)
        drawn = [corpus.weight * found.usable for corpus, found in both]
        return sum(drawn) / sum(drawn[: len(self.corpora.own)]) - 1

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

    @property
    def source_key(self) -> Callable[[str], str]:
        """Sources with the same key are one sentence, which is either trained on or scored."""
        return spelling_key if self.cleaned else str

    def training_blocks(self, index: int, activity: str) -> Iterator[list[Pair]]:
        """Reads one corpus again, without its empty and held-out pairs."""
        corpus, found, key = self.corpora.train[index], self.findings.train[index], self.source_key
        is_held = is_among(self.findings.valid, key, corpus) if self.findings.held_out else None
        usual = self.findings.train[0].langs if index else None
        pairs = self.cleaned.pairs(found) if self.cleaned else corpus.open(usual).pairs
        content = hashlib.sha256()
        for block in blocks(pairs, activity, found.read):
            usable = [pair for pair in block if pair[0] and pair[1]]
            content.update(as_bytes(usable))
            kept = list(filterfalse(is_held, usable)) if is_held else usable
            kept = [(target, source) for source, target in kept] if corpus.is_mirror else kept
            yield masked(kept) if self.masks else kept
        if content.hexdigest() != found.digest:
            raise UsageError(f"{corpus.name} changed while it was being read")

    def save(self, folder: Path) -> None:
        if load_manifest(Findings, folder / SURVEY_FILE, None) != self.findings:
            if self.cleaned:
                self.cleaned.save(folder)
            save_manifest(self.findings, folder / SURVEY_FILE)


def survey(data: DataConfig, seed: int, folder: Path | None = None, is_stored: bool = False) -> Survey:
    """Writes nothing but downloads. What was saved in `folder` is reused if the files are unchanged."""
    corpora = with_directions(locate(data, is_stored), data)
    checksums, key = _identity(corpora, data)
    findings = load_manifest(Findings, folder / SURVEY_FILE, key) if folder else None
    if folder and findings and (findings.readers == READERS or findings.checksums and is_stored):
        return Survey(
            data, seed, weighted(corpora, findings.train), findings, checksums, _stored_text(findings, folder)
        )
    first_pass, cleaned = FirstPass(corpora, data, key), None
    if data.clean and not data.synthetic:
        cleaned = first_pass.clean(folder)
    else:
        first_pass.read()
    findings = first_pass.findings
    found = Survey(data, seed, weighted(corpora, findings.train), findings, checksums, cleaned)
    if not cleaned:
        found.findings.overlap = _warn_of_overlap(found)
    if data.holdout:
        _hold_out(found)
    return found


def earlier_survey(data: DataConfig, seed: int, folder: Path) -> Survey | None:
    """What is in `folder` and might not be found again. The caller must check that the files are the same."""
    findings = load_manifest(Findings, folder / SURVEY_FILE, None)
    if not findings or findings.readers == READERS and not findings.checksums:
        return None
    taken = list(dict.fromkeys(corpus.name for corpus in findings.train))
    corpora = with_directions(locate(data, is_stored=True, taken=taken), data)
    if len(corpora.train) != len(findings.train):
        return None
    checksums, key = _identity(corpora, data)
    found = Survey(
        data, seed, weighted(corpora, findings.train), findings, checksums, _stored_text(findings, folder)
    )
    # A run may be given another test set, too late for its sources to leave the training data.
    if key != findings.key and corpora.test:
        findings.test = read_examples(corpora.test, corpora, findings.train[0].langs, [])
        findings.test += mirrored(findings.test, corpora.test.reverse)
        if found.cleaned:
            _warn_of_overlap(found)
    findings.key = key
    return found


def _stored_text(findings: Findings, folder: Path) -> CleanedText | None:
    return CleanedText((folder / KEPT_FILE).open("rb")) if findings.checksums else None


def _identity(corpora: Corpora, data: DataConfig) -> tuple[list[str], str]:
    """The files' checksums, and the key of their findings."""
    everything = [corpus for corpus in (*corpora.train, corpora.valid, corpora.test) if corpus]
    checksum = cache(sha256_of)  # an archive holds many corpora
    try:
        checksums = [checksum(path) for corpus in everything for path in corpus.paths]
    except OSError as error:
        raise UsageError(f"cannot read {error.filename or 'the data'}: {error.strerror}") from None
    return checksums, digest(data.model_dump(), checksums, [corpus.name for corpus in everything])


def _hold_out(found: Survey) -> None:
    """For each direction that has no validation set."""
    findings, corpora, directions = found.findings, found.corpora.own, found.corpora.directions
    scored, held = {prefix_of(directions, each.tag) for each in findings.valid}, []
    for prefix in by_prefix(directions) or [""]:
        own = [index for index, each in enumerate(corpora) if prefix_of(directions, each.tag) == prefix]
        held += _held_pairs(found, own) if own and prefix not in scored else []
    if not held and not findings.valid:
        name = findings.train[0].name
        raise UsageError(f"{name} has only one source sentence, so none can be held out; give --valid")
    examples = [
        Example(source=each.source, target=each.target, tag=corpora[each.corpus].tag) for each in held
    ]
    findings.valid += examples
    for example, each in zip(examples, held, strict=True):
        findings.valid += mirrored([example], corpora[each.corpus].reverse)
    findings.held_out = sum(each.copies for each in held)


def _held_pairs(found: Survey, indexes: list[int]) -> list[HeldPair]:
    """From the corpora of sentences, if there are any: a dictionary says little of how they will fare."""
    holdouts = [Holdout(found.data.holdout, found.source_key) for _ in range(2)]
    for index in indexes:
        holdout = None
        for block in filter(None, found.training_blocks(index, "holding out")):
            spread = block[:: len(block) // CORPUS_SAMPLE + 1]
            holdout = holdout or holdouts[bool(found.cleaned) and are_terms(spread)]
            holdout.offer(block, index)
    return holdouts[0].choose() or holdouts[1].choose()


def _warn_of_overlap(found: Survey) -> int:
    """Warns of the test sources that are trained on, and returns the number of such validation sources."""
    findings = found.findings
    valid, test = (
        [spelling_key(e.source) for e in each if e.source] for each in (findings.valid, findings.test)
    )
    unseen = {*valid, *test}
    for index in range(len(findings.train) if unseen else 0):
        for block in found.training_blocks(index, "comparing"):
            unseen.difference_update([spelling_key(source) for source, _ in block])
    if tested := sum(key not in unseen for key in test):
        findings.warnings.append(
            f"{tested:,} of {len(findings.test):,} test sources are also in the training data, "
            "which flatters the test score"
        )
    return sum(key not in unseen for key in valid)
