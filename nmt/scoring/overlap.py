"""BLEU's and chrF's counts for many candidates at once, fast enough to fit weights by. Never for a report."""

from collections.abc import Sequence

import numpy as np

from nmt.arrays.ragged import Ragged
from nmt.text.words import TOKEN

WORD_ORDERS, CHARACTER_ORDERS = (1, 2, 3, 4), (1, 3, 5)  # every other order tells chrF's ranking as well
ORDERS = len(WORD_ORDERS) + len(CHARACTER_ORDERS)
SMOOTHING = 0.1
LENGTH_COST = 100  # points, times the square of the log of the length ratio


def overlap_counts(candidates: Sequence[str], reference: str) -> np.ndarray:
    """(candidates, 3, ORDERS): the n-grams that match, the candidate's, and the reference's."""
    texts, ids = [reference, *candidates], dict[str, int]()
    words = Ragged.of([[ids.setdefault(word, len(ids)) for word in TOKEN.findall(text)] for text in texts])
    unspaced = ["".join(text.split()) for text in texts]
    codes = np.frombuffer("".join(unspaced).encode("utf-32-le", "replace"), np.uint32)
    characters = Ragged.packed(codes, np.array([len(text) for text in unspaced]))
    return np.concatenate([_counts(words, WORD_ORDERS), _counts(characters, CHARACTER_ORDERS)], axis=2)


def _counts(texts: Ragged, orders: Sequence[int]) -> np.ndarray:
    """The first text is the reference."""
    size = len(texts.lengths)
    owners = texts.owners
    room = (texts.starts + texts.lengths)[owners] - np.arange(len(owners))
    hashes, counts = np.zeros(len(owners), np.int64), []
    for order in range(1, orders[-1] + 1):
        hashes = hashes * 1_000_003 + np.roll(texts.tokens, 1 - order)
        if order in orders:
            grams, of = hashes[room >= order], owners[room >= order]
            wanted, times = np.unique(grams[of == 0], return_counts=True)
            places = wanted.searchsorted(grams)
            hit = np.append(wanted, -1)[places] == grams
            seen = np.bincount(of[hit] * len(wanted) + places[hit], minlength=size * len(wanted))
            matches = np.minimum(seen.reshape(size, len(wanted)), times).sum(1)
            totals = (texts.lengths - order + 1).clip(0)
            counts.append([matches, totals, np.full(size, totals[0])])
    return np.transpose(counts, (2, 1, 0))[1:]


def chrf_of(counts: np.ndarray) -> np.ndarray:
    """Counts (..., 3, ORDERS) -> chrF from 0 to 1."""
    matches, written, wanted = np.moveaxis(counts[..., len(WORD_ORDERS) :] + SMOOTHING, -2, 0)
    precision, recall = (matches / written).mean(-1), (matches / wanted).mean(-1)
    return 5 * precision * recall / (4 * precision + recall)


def merit(counts: np.ndarray) -> np.ndarray:
    """Summed counts (..., 3, ORDERS) -> the mean of BLEU and chrF, less a cost for the wrong length."""
    matches, written, wanted = np.moveaxis(counts + SMOOTHING, -2, 0)
    brevity = np.minimum(1 - wanted[..., 0] / written[..., 0], 0)
    bleu = np.exp(np.log(matches / written)[..., : len(WORD_ORDERS)].mean(-1) + brevity)
    length = np.log(written / wanted)[..., len(WORD_ORDERS)]
    return 50 * (bleu + chrf_of(counts)) - LENGTH_COST * length**2
