"""How much likelier the words of two sentences are as a translation than by chance.

Evidence is a log likelihood ratio, in nats. A word counts for a pair if the other side holds a word that it
is linked with elsewhere in the corpus, and against it if it usually has a partner and here has none. Words
that the corpus knows nothing of count neither way. A pair's own links are left out, or every pair would
vouch for itself. S and T are the words of each side, and B the pairs.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from nmt.alignment.ibm_model import MAX_CELLS, SMOOTHING, agreed_links, count_links, diagonal_prior
from nmt.alignment.line_arrays import words_of
from nmt.arrays.ragged import Ragged, look_up
from nmt.formats.reader import Pair

PAD, FIRST_WORD = 0, 2  # the id between them is for unknown words
LONGEST = 96  # words; of a longer pair, the same share of each side is read
PADDED_LENGTHS = np.array([2, 4, 6, 8, 10, 12, 14, 17, 20, 24, 29, 35, 42, 52, 64, 78, LONGEST])
BLOCK_CELLS = 1 << 16
SLOTS_PER_LINK = 16
DOUBT = 1.0  # unseen occurrences of each word, which might translate anything
LOOSE = 0.15  # the chance that a word has no partner in a translation, whatever its habit
SAME_SPELLING = 0.5  # links that names, numbers and loan words are credited with
STRONGEST = 4.0  # the most evidence that one word can give


class Lexicon:
    """The words of one side's sample."""

    def __init__(self, words: Ragged) -> None:
        self._hashes, counts = np.unique(words.tokens, return_counts=True)
        self.counts = np.concatenate([np.zeros(FIRST_WORD), counts]).astype(np.float32)
        self.total = max(len(words.tokens), 1)

    def ids(self, hashes: np.ndarray) -> np.ndarray:
        return look_up(self._hashes, hashes) + FIRST_WORD


class Side(NamedTuple):
    """One side of a block of pairs, (words, B)."""

    ids: np.ndarray
    hashes: np.ndarray
    places: np.ndarray  # from 0 to 1 along the sentence


class Block(NamedTuple):
    rows: np.ndarray
    source: Side
    target: Side
    slots: np.ndarray  # (S, T, B), in the table of links; slot 0 is no link
    prior: np.ndarray  # (S, T, B), 0 at padding


class WordEvidence:
    def __init__(self, pairs: Sequence[Pair]) -> None:
        """Learns from the first `self.learned` pairs: as many as the word table has room for."""
        source, target = _words(pairs)
        self.learned = int(np.searchsorted((source.lengths * target.lengths).cumsum(), MAX_CELLS))
        source, target = (side.select(slice(self.learned)) for side in (source, target))
        self._lexicons = Lexicon(source), Lexicon(target)
        self._store(*count_links(*self._numbered(source, target)))

        # One more round, whose share from each pair can be worked out again, and so be left out.
        self._links = np.zeros_like(self._first)
        self._linked = [np.zeros_like(lexicon.counts) for lexicon in self._lexicons]
        for block in self._blocks(source, target):
            links = self._links_within(block)
            np.add.at(self._links, block.slots.ravel(), links.ravel())
            np.add.at(self._linked[0], block.source.ids.ravel(), links.sum(1).ravel())
            np.add.at(self._linked[1], block.target.ids.ravel(), links.sum(0).ravel())

    def of(self, pairs: Sequence[Pair], learned: Sequence[bool]) -> np.ndarray:
        """`learned` tells which of the pairs are among those that it learned from."""
        evidence, own = np.zeros(len(pairs), np.float32), np.array(learned, bool)
        for block in self._blocks(*_words(pairs)):
            evidence[block.rows] = self._weigh(block, own[block.rows])
        return evidence

    def _numbered(self, source: Ragged, target: Ragged) -> Iterator[Ragged]:
        rows = (source.lengths > 0) & (target.lengths > 0)
        for lexicon, side in zip(self._lexicons, (source, target), strict=True):
            yield Ragged(lexicon.ids(side.tokens), side.starts[rows], side.lengths[rows])

    def _store(self, sources: np.ndarray, targets: np.ndarray, counts: np.ndarray) -> None:
        """Each source word has a row at a random offset. Where rows clash, the weaker link goes."""
        order = np.argsort(counts, kind="stable")
        sources, targets, counts = sources[order], targets[order], counts[order]
        room = SLOTS_PER_LINK * len(counts) + 1
        source_words, target_words = (len(lexicon.counts) for lexicon in self._lexicons)
        self._offsets = np.random.default_rng(0).integers(room, size=source_words)
        self._entries = np.zeros(room + target_words, np.int32)
        self._entries[self._offsets[sources] + targets] = np.arange(len(counts)) + 1
        self._owners = np.append(-1, sources).astype(np.int32)
        self._first = np.append(0, counts).astype(np.float32)

    def _blocks(self, source: Ragged, target: Ragged) -> Iterator[Block]:
        """Pairs of about the same lengths. Those with no word on a side are left out."""
        sizes = [np.searchsorted(PADDED_LENGTHS, side.lengths) for side in (source, target)]
        shapes = sizes[0] * len(PADDED_LENGTHS) + sizes[1]
        order = np.flatnonzero((source.lengths > 0) & (target.lengths > 0))
        order = order[np.argsort(shapes[order], kind="stable")]
        for alike in np.split(order, np.flatnonzero(np.diff(shapes[order])) + 1) if len(order) else ():
            step = BLOCK_CELLS // (PADDED_LENGTHS[sizes[0][alike[0]]] * PADDED_LENGTHS[sizes[1][alike[0]]])
            for start in range(0, len(alike), step):
                rows = alike[start : start + step]
                left, right = _side(source, rows, self._lexicons[0]), _side(target, rows, self._lexicons[1])
                slots = self._entries.take(self._offsets[left.ids][:, None] + right.ids).astype(np.intp)
                slots *= self._owners.take(slots) == left.ids[:, None].astype(np.int32)
                prior = diagonal_prior(left.places[:, None], right.places)
                prior *= (left.ids != PAD)[:, None] & (right.ids != PAD)
                yield Block(rows, left, right, slots, prior)

    def _links_within(self, block: Block) -> np.ndarray:
        """(S, T, B): how surely each two words of a pair are linked, as in a round of `count_links`."""
        weights = self._first.take(block.slots) * block.prior
        forward = weights / (self._lexicons[0].counts[block.source.ids] + SMOOTHING)[:, None]
        backward = weights / (self._lexicons[1].counts[block.target.ids] + SMOOTHING)
        return agreed_links(forward, backward)

    def _weigh(self, block: Block, own: np.ndarray) -> np.ndarray:
        sides = block.source, block.target
        links = self._links.take(block.slots)
        counts = [lexicon.counts[side.ids] for lexicon, side in zip(self._lexicons, sides, strict=True)]
        linked = [totals[side.ids] for totals, side in zip(self._linked, sides, strict=True)]
        if own.any():
            within = self._links_within(block) * own
            twins = [(side.ids[:, None] == side.ids).astype(np.float32).transpose(2, 0, 1) for side in sides]
            within = twins[0] @ np.ascontiguousarray(within.transpose(2, 0, 1)) @ twins[1]
            repeats = [twin.sum(2).T for twin in twins]
            within = within.transpose(1, 2, 0)
            links = np.maximum(links - within, 0)
            counts = [np.maximum(counts[side] - repeats[side] * own, 0) for side in (0, 1)]
            linked[0] = linked[0] - (within / repeats[1]).sum(1)
            linked[1] = linked[1] - (within / repeats[0][:, None]).sum(0)
        links += np.float32(SAME_SPELLING) * (block.source.hashes[:, None] == block.target.hashes)
        forward = _explained(links, block.prior, counts, linked[1], self._lexicons[1].total)
        links, prior = links.swapaxes(0, 1), block.prior.swapaxes(0, 1)
        backward = _explained(links, prior, counts[::-1], linked[0], self._lexicons[0].total)
        of_target, of_source = forward * (block.target.ids != PAD), backward * (block.source.ids != PAD)
        return (of_target.sum(0) + of_source.sum(0)) / 2


def _explained(
    links: np.ndarray, prior: np.ndarray, counts: Sequence[np.ndarray], linked: np.ndarray, total: int
) -> np.ndarray:
    """(T, B): the evidence of each word of the second side, given the first."""
    weights = prior / (counts[0] + DOUBT)[:, None]
    spread = prior.sum(0) + 1e-9
    seen = counts[1] + DOUBT
    partnered = np.clip(linked / seen, 0, 1)
    explained = (weights * links).sum(0) * total / seen + partnered * DOUBT * weights.sum(0)
    ratio = 1 - partnered + explained / spread
    return np.minimum(np.log(LOOSE + (1 - LOOSE) * ratio), STRONGEST)


def _side(text: Ragged, rows: np.ndarray, lexicon: Lexicon) -> Side:
    lengths = text.lengths[rows]
    steps = np.arange(lengths.max())[:, None]
    hashes = text.tokens.take(text.starts[rows] + steps, mode="clip")
    ids = lexicon.ids(hashes) * (steps < lengths)
    return Side(ids, hashes, ((steps + 0.5) / lengths).astype(np.float32))


def _words(pairs: Sequence[Pair]) -> tuple[Ragged, Ragged]:
    """Of each side, as far as they are read."""
    source, target = (words_of([pair[side] for pair in pairs]) for side in (0, 1))
    longest = np.maximum(np.maximum(source.lengths, target.lengths), LONGEST)
    left, right = (-(-side.lengths * LONGEST // longest) for side in (source, target))
    return source._replace(lengths=left), target._replace(lengths=right)
