"""One corpus from text to token arrays, without the pairs that are unfit for training."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from nmt.arrays.ragged import Ragged
from nmt.arrays.store import Sentences, TokenCorpus, writing_sentences
from nmt.config.schema import MAX_PIECES, DataConfig
from nmt.data.survey import Survey
from nmt.errors import UsageError
from nmt.formats.reader import Pair
from nmt.text.special import UNK
from nmt.text.subwords import Subwords, Vocabulary

LONGEST_PIECE = 64  # characters; a line that would be too long even in such pieces is not encoded


class EncodedCounts(BaseModel):
    kept: int = 0
    held_out: int = 0
    too_long: int = 0
    length_ratio: int = 0
    source_tokens: int = 0
    target_tokens: int = 0
    unknown_tokens: int = 0
    longest: int = 0  # source, in pieces


class EncodedBlock(NamedTuple):
    pairs: TokenCorpus
    too_long: np.ndarray  # bool, for each pair
    unequal: np.ndarray  # never together with too_long

    @property
    def fit(self) -> np.ndarray:
        return ~(self.too_long | self.unequal)


def stems(folder: Path, index: int) -> tuple[Path, Path]:
    return folder / f"train{index}.source", folder / f"train{index}.target"


def encode_lines(lines: Sequence[str], subwords: Subwords) -> Sentences:
    return Sentences.from_rows(subwords.encode_text(lines))


def encode_words(lines: Sequence[str], subwords: Subwords) -> Sentences:
    """`encode_lines` at one encoding for each distinct word. Only for a model from `learn_subwords`.

    Another model may rewrite text or have pieces across a space, so that a word depends on its neighbours.
    """
    words, numbers = " ".join(lines).split(" "), defaultdict[str, int](count().__next__)
    text = np.fromiter(map(numbers.__getitem__, words), np.int64, len(words))
    encoded = Ragged.read(encode_lines(list(numbers), subwords), text)
    ends = np.cumsum([0, *(line.count(" ") + 1 for line in lines)])
    return Sentences(encoded.tokens, np.append(0, encoded.lengths.cumsum())[ends])


def encode_block(
    pairs: Sequence[Pair], tag: str | None, vocabulary: Vocabulary, data: DataConfig, by_word: bool = False
) -> EncodedBlock:
    limit = min(data.max_length, MAX_PIECES - 1)
    most = limit * LONGEST_PIECE
    pairs = [pair if len(pair[0]) <= most and len(pair[1]) <= most else ("", "") for pair in pairs]
    encode = encode_words if by_word else encode_lines
    source, target = (encode([pair[side] for pair in pairs], vocabulary[side]) for side in (0, 1))
    shorter, longer = np.sort([source.lengths, target.lengths], axis=0)
    if tag:
        source = source.prefixed(tag_ids(tag, vocabulary))
    too_long = (np.maximum(source.lengths, target.lengths) > limit) | (longer == 0)
    # End marks count, which spares one-word sentences.
    unequal = ~too_long & ((longer + 1 > data.max_ratio * (shorter + 1)) | (shorter == 0))
    return EncodedBlock(TokenCorpus(source, target, 1.0, tag), too_long, unequal)


def tag_ids(tag: str | None, vocabulary: Vocabulary) -> list[int]:
    """One id, or ordinary pieces if the vocabulary is older than the tag."""
    return vocabulary.source.encode([f"{tag} "])[0] if tag else []


def decoded_pairs(corpora: Sequence[TokenCorpus], vocabulary: Vocabulary, most_pieces: int) -> Iterator[Pair]:
    """Without their tags: all, or about so many source pieces. The largest corpora are thinned first."""
    sizes = np.sort([len(corpus.source.tokens) for corpus in corpora])
    each_at_most = ((most_pieces - sizes.cumsum() + sizes) / np.arange(len(sizes), 0, -1)).max(initial=0)
    for corpus in corpora:
        share = min(each_at_most / max(len(corpus.source.tokens), 1), 1)
        yield from decoded_rows(corpus, spread_rows(corpus, round(share * len(corpus.source))), vocabulary)


def spread_rows(corpus: TokenCorpus, count: int) -> list[int]:
    return np.linspace(0, len(corpus.source) - 1, count).round().astype(int).tolist()


def decoded_rows(corpus: TokenCorpus, rows: Sequence[int], vocabulary: Vocabulary) -> list[Pair]:
    """Without their tag."""
    skipped = len(tag_ids(corpus.tag, vocabulary))
    sources = vocabulary.source.decode([corpus.source[row][skipped:].tolist() for row in rows])
    targets = vocabulary.target.decode([corpus.target[row].tolist() for row in rows])
    return list(zip(sources, targets, strict=True))


def encode_corpus(
    found: Survey, index: int, vocabulary: Vocabulary, folder: Path, by_word: bool
) -> EncodedCounts:
    corpus, counts = found.corpora.train[index], EncodedCounts()
    source_stem, target_stem = stems(folder, index)
    with (
        writing_sentences(source_stem, len(vocabulary.source)) as append_sources,
        writing_sentences(target_stem, len(vocabulary.target)) as append_targets,
    ):
        for pairs in found.training_blocks(index, "encoding"):
            block = encode_block(pairs, corpus.tag, vocabulary, found.data, by_word)
            source, target, *_ = block.pairs.select(block.fit)
            append_sources(source)
            append_targets(target)
            counts.kept += len(source)
            counts.too_long += int(block.too_long.sum())
            counts.length_ratio += int(block.unequal.sum())
            counts.source_tokens += len(source.tokens)
            counts.target_tokens += len(target.tokens)
            counts.unknown_tokens += int((source.tokens == UNK).sum() + (target.tokens == UNK).sum())
            counts.longest = int(source.lengths.max(initial=counts.longest))
        usable = found.findings.train[index].usable
        counts.held_out = usable - counts.kept - counts.too_long - counts.length_ratio
        if not counts.kept:
            raise UsageError(
                f"no pair of {corpus.name} is left to train on: {counts.too_long:,} too long "
                f"(data.max_length is {found.data.max_length} pieces), {counts.length_ratio:,} over the "
                f"length ratio (data.max_ratio is {found.data.max_ratio:g}), {counts.held_out:,} held out"
            )
    return counts
