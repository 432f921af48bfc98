"""What was read, and what was dropped and why."""

import logging
from collections.abc import Sequence

from pydantic import BaseModel

from nmt.cleaning.reasons import Reason
from nmt.corpus.direction import CorpusFindings, listed_counts
from nmt.data.encode import EncodedCounts
from nmt.data.findings import REJECTED_FILE
from nmt.data.first_pass import SCORED
from nmt.data.survey import Survey
from nmt.formats.reader import excerpt
from nmt.text.directions import listed
from nmt.text.profile import text_pieces
from nmt.text.subwords import WORD_START, Subwords, Vocabulary

logger = logging.getLogger(__name__)

SUMMARY_FILE = "summary.json"
WARNING_SHARE = 0.1  # of a corpus dropped
HARMLESS = Reason.DUPLICATE.words, SCORED  # in any number
UNKNOWN_SHARE = 0.001  # of its tokens
REASONS = {"empty": "empty", "too_long": "too long", "length_ratio": "length ratio", "ragged": "extra cells"}


class CorpusSummary(EncodedCounts):
    """What was read of a corpus, beside what was kept."""

    name: str
    layout: str
    weight: float
    tag: str | None
    read: int
    empty: int
    ragged: int
    removed: dict[str, int] = {}  # by cleaning, for each reason
    mended: dict[str, int] = {}

    @property
    def dropped(self) -> dict[str, int]:
        return {words: getattr(self, reason) for reason, words in REASONS.items()} | self.removed


class DataSummary(BaseModel):
    """A run's `data/summary.json`."""

    langs: tuple[str, str]
    synthetic: bool
    train_pairs: int
    valid_pairs: int
    valid_held_out: bool
    valid_in_train: int
    test_pairs: int
    source_vocabulary: int
    target_vocabulary: int
    shared_vocabulary: bool
    corpora: list[CorpusSummary]
    replayed_pairs: int = 0  # of a parent run, in each epoch


def summarise(
    found: Survey, encoded: Sequence[EncodedCounts], vocabulary: Vocabulary, valid: int, replayed: int
) -> DataSummary:
    parts = zip(found.corpora.train, found.findings.train, encoded, strict=True)
    return DataSummary(
        langs=found.langs,
        synthetic=bool(found.data.synthetic),
        train_pairs=sum(counts.kept for counts in encoded),
        valid_pairs=valid,
        valid_held_out=bool(found.findings.held_out),
        valid_in_train=found.findings.overlap,
        test_pairs=len(found.findings.test),
        source_vocabulary=len(vocabulary.source),
        target_vocabulary=len(vocabulary.target),
        shared_vocabulary=vocabulary.shared,
        replayed_pairs=replayed,
        corpora=[
            CorpusSummary(weight=corpus.weight, tag=corpus.tag, **dict(read), **dict(counts))
            for corpus, read, counts in parts
        ],
    )


def log_summary(summary: DataSummary, found: Survey) -> None:
    for corpus, read in zip(summary.corpora, found.findings.train, strict=True):
        _log_corpus(corpus, read)
    if any(corpus.removed for corpus in summary.corpora):
        logger.info(f"A run keeps the pairs that cleaning dropped in data/{REJECTED_FILE}")
    origin = " held out of the training data" if summary.valid_held_out else ""
    test = f", {summary.test_pairs:,} for the test" if summary.test_pairs else ""
    logger.info(
        f"Pairs, {listed(found.corpora.directions) or ' to '.join(summary.langs)}: "
        f"{summary.train_pairs:,} for training, {summary.valid_pairs:,}{origin} for validation{test}"
    )
    if summary.replayed_pairs:
        logger.info(
            f"Each epoch mixes in {summary.replayed_pairs:,} pairs of the run that is fine-tuned, so that "
            "they are not forgotten; --set training.replay=0 turns this off"
        )
    if summary.valid_in_train:
        logger.warning(
            f"{summary.valid_in_train:,} of {summary.valid_pairs:,} validation sources are also in the "
            "training data, which flatters the validation score"
        )
    for warning in found.findings.warnings:
        logger.warning(warning)


def _log_corpus(corpus: CorpusSummary, read: CorpusFindings) -> None:
    name = corpus.name
    dropped, reasons = sum(corpus.dropped.values()), listed_counts(corpus.dropped)
    notes = [f"kept {corpus.kept:,}", f"dropped {dropped:,} ({reasons})" if dropped else "dropped none"]
    if corpus.mended:
        notes.append(f"mended {listed_counts(corpus.mended)}")
    if corpus.held_out:
        notes.append(f"held out {corpus.held_out:,}")
    if corpus.weight != 1:
        notes.append(f"weight {corpus.weight:g}")
    if corpus.tag:
        notes.append(f"tag {corpus.tag}")
    logger.info(f"Read {corpus.read:,} pairs from {name} ({corpus.layout}): {', '.join(notes)}")
    # Wrong columns or a wrong direction are seen at a glance.
    logger.info("  The first: " + " -> ".join(map(excerpt, read.first_pair or ())))

    if dropped - sum(corpus.removed.get(each, 0) for each in HARMLESS) > WARNING_SHARE * corpus.read:
        logger.warning(
            f"{dropped / corpus.read:.0%} of {name} was dropped ({reasons}); check that its sides "
            "line up, and see data.clean, data.max_length and data.max_ratio"
        )
    if corpus.ragged:
        logger.warning(
            f"{name}, line {read.first_ragged_line}: more cells than the other rows, perhaps from a "
            f"separator inside a sentence. Such rows were dropped ({corpus.ragged:,} in all)"
        )
    unknown = corpus.unknown_tokens / (corpus.source_tokens + corpus.target_tokens)
    if unknown > UNKNOWN_SHARE:
        logger.warning(f"{unknown:.1%} of the pieces of {name} are unknown to the SentencePiece model")


def log_vocabulary(vocabulary: Vocabulary, asked: int | None, tags: Sequence[str]) -> None:
    """`asked` is the size that it was to have, if it was learned for this run."""
    sides = {"shared": vocabulary.source} if vocabulary.shared else vocabulary._asdict()
    for name, subwords in sides.items():
        logger.info(f"Vocabulary, {name}: {_described(subwords, asked)}")
    if new := [tag for tag in tags if tag not in vocabulary.source.tags]:
        logger.info(f"Tags that are new to this vocabulary are spelled in its pieces: {' '.join(new)}")


def _described(subwords: Subwords, asked: int | None) -> str:
    if subwords.units == "subwords":
        shrunk = asked is not None and len(subwords) - len(subwords.tags) < asked
        note = f" (shrunk from {asked:,}: the text is too small for more)" if shrunk else ""
        return f"{len(subwords):,} pieces{note}"
    pieces = [piece for piece in text_pieces(subwords) if piece != WORD_START]
    whole = [piece.lstrip(WORD_START) for piece in pieces if len(piece) > 1]
    examples = f"such as {excerpt(' '.join(whole[:5]))}"
    if subwords.units == "symbols":
        return f"{len(whole):,} symbols, {examples}"
    characters = f"{len(pieces) - len(whole):,} characters"
    return f"{characters} and {len(whole):,} tags, {examples}" if whole else characters
