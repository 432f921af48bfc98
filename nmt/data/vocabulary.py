"""Learning a vocabulary from the training text, or taking the user's own."""

import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sentencepiece import SentencePieceTrainer

from nmt.config.schema import VocabConfig
from nmt.data.survey import Survey
from nmt.errors import UsageError
from nmt.formats.reader import Pair
from nmt.phrases.private_words import without_private_words
from nmt.text.special import BOS, EOS, PAD, UNK
from nmt.text.subwords import WITHOUT_NAMES, WORD_START, Subwords, Units, Vocabulary
from nmt.text.units import whole_symbols

SAMPLE_PAIRS = 250_000
SAMPLE_BYTES = 40_000_000  # the tighter bound when lines are long
SAMPLE_LINE = 1000  # characters kept of each; SentencePiece skips lines of over 4,192 bytes
RESERVED_PIECES = 4 + 256  # the special ones, and one for each byte
ALPHABET_SHARE = 0.75  # the most of the other pieces that may be single characters
LONGEST_SYMBOL = 200  # characters
MAX_MODEL_BYTES = 64 << 20


def learn_vocabulary(found: Survey, vocab: VocabConfig) -> Vocabulary:
    pairs = without_private_words(sample_pairs(found, with_related=True))
    sources, targets = [source for source, _ in pairs], [target for _, target in pairs]
    sides = [sources + targets] if vocab.shared else [sources, targets]
    if vocab.shared and vocab.source_units != vocab.target_units:
        raise UsageError(
            f"{vocab.source_units} and {vocab.target_units} cannot share a vocabulary; leave out vocab.shared"
        )
    models = [
        learn_subwords(lines, vocab.size)
        if units in ("auto", "subwords")
        else learn_units(lines, units, vocab.size)
        for lines, units in zip(sides, (vocab.source_units, vocab.target_units), strict=False)
    ]
    return vocabulary_of(models, found.tags)


def vocabulary_of(models: Sequence[bytes], tags: Sequence[str]) -> Vocabulary:
    """From one shared SentencePiece model, or the source's and the target's."""
    source = Subwords(models[0], tags)
    return Vocabulary(source, Subwords(models[1]) if len(models) == 2 else source)


def own_vocabulary(vocab: VocabConfig, tags: Sequence[str]) -> Vocabulary | None:
    """The one that the settings name, if any."""
    if vocab.target_model and (vocab.shared or not vocab.model):
        raise UsageError("vocab.target_model needs vocab.model for the source, and vocab.shared: false")
    if not vocab.model:
        return None
    paths = [vocab.model] if vocab.shared else [vocab.model, vocab.target_model or vocab.model]
    return vocabulary_of([_read_model(Path(path)) for path in paths], tags)


def _read_model(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            model = file.read(MAX_MODEL_BYTES)
        Subwords(model)
    except (OSError, UsageError) as error:
        raise UsageError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None
    return model


def sample_pairs(found: Survey, with_related: bool = False) -> list[Pair]:
    """All training pairs, or a sample by the corpora's weights. SentencePiece's own ignores seeds."""
    rng = np.random.default_rng(found.seed)
    corpora = (
        [each for each in found.corpora.train if not each.is_mirror] if with_related else found.corpora.own
    )
    weights = np.array([corpus.weight for corpus in corpora])
    sizes = np.array([(corpus.usable, corpus.size) for corpus in found.findings.train[: len(corpora)]])
    most = np.array([SAMPLE_PAIRS, SAMPLE_BYTES])
    fits = (sizes.sum(axis=0) <= most).all()
    whole = np.where([corpus.is_related for corpus in corpora], weights, 1)
    chances = whole if fits else weights * (most / (weights @ sizes)).min()
    sample = []
    for index, chance in enumerate(chances):
        for block in found.training_blocks(index, "sampling"):
            chosen = (block[row] for row in np.flatnonzero(rng.random(len(block)) < chance).tolist())
            sample += [(source[:SAMPLE_LINE], target[:SAMPLE_LINE]) for source, target in chosen]
    return sample


def learn_subwords(lines: Sequence[str], size: int) -> bytes:
    """A BPE model of at most `size` pieces. It rewrites nothing, and spells unknown characters in bytes."""
    rare = dict.fromkeys(_rare_characters(lines, int((size - RESERVED_PIECES) * ALPHABET_SHARE)), " ")
    return _trained((line.translate(rare) for line in lines) if rare else iter(lines), "bpe", size)


def learn_units(lines: Sequence[str], units: Units, most_whole: int) -> bytes:
    """A model of every character, and of the symbols or tags that stay whole. Nothing is merged."""
    whole = whole_pieces(lines, units)[:most_whole]
    alphabet = sorted(set("".join(lines)) - {"\t"})
    size = RESERVED_PIECES + len(whole) + len(alphabet) + 1
    doubled = (character * 2 for character in alphabet)  # alone, it could be taken for a whole symbol
    return _trained(doubled, "char", size, user_defined_symbols=whole)


def whole_pieces(lines: Sequence[str], units: Units) -> list[str]:
    mark = WORD_START if units == "symbols" else ""
    return [mark + each for each in whole_symbols(lines, units) if _can_be_piece(mark, each)]


def _can_be_piece(mark: str, symbol: str) -> bool:
    is_reserved = re.fullmatch(r"<(pad|unk|/?s|0x..)>", mark + symbol)
    return 1 < len(mark + symbol) <= LONGEST_SYMBOL and not is_reserved and not {WORD_START, "\0"} & {*symbol}


def _trained(lines: Iterator[str], model_type: str, size: int, **options: Any) -> bytes:
    model = io.BytesIO()
    try:
        SentencePieceTrainer.train(
            sentence_iterator=lines,
            model_writer=model,
            model_type=model_type,
            vocab_size=size,
            hard_vocab_limit=False,
            normalization_rule_name="identity",
            character_coverage=1.0,
            byte_fallback=True,
            pad_id=PAD,
            unk_id=UNK,
            bos_id=BOS,
            eos_id=EOS,
            num_threads=1,  # the number is stored in the model, which should not depend on the machine
            minloglevel=2,
            accept_language=[WITHOUT_NAMES],  # a field that nothing else reads
            **options,
        )
    except (RuntimeError, ValueError) as error:
        raise UsageError(f"cannot learn subwords from this text: {error}") from None
    return model.getvalue()


def _rare_characters(lines: Sequence[str], keep: int) -> list[int]:
    """The code points of all but the `keep` commonest."""
    counts, step = np.zeros(0x110000, np.int64), 10_000
    for start in range(0, len(lines), step):
        found = np.bincount(np.frombuffer("".join(lines[start : start + step]).encode("utf-32-le"), "<u4"))
        counts[: len(found)] += found
    present = np.flatnonzero(counts)
    return present[np.argsort(-counts[present], kind="stable")][keep:].tolist()
