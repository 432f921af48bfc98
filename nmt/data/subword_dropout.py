"""Subword regularisation on stored token arrays.

Merges are undone at random, from whole pieces down towards characters. Unlike SentencePiece's own
sampling this needs no text, and repeats exactly from a seed.
"""

import numpy as np

from nmt.text.subwords import Subwords


def merge_table(subwords: Subwords) -> np.ndarray:
    """(V, 2): the two pieces that each piece was merged from, or -1 where it cannot be split."""
    ids = {subwords.piece(id): id for id in range(len(subwords)) if subwords.is_text(id)}
    table = np.full((len(subwords), 2), -1, np.int32)
    for piece, id in ids.items() if subwords.units == "subwords" else ():
        table[id] = _last_merge(piece, ids) or -1
    return table


def _last_merge(piece: str, ids: dict[str, int]) -> tuple[int, int] | None:
    """Replays BPE on a piece's characters; pieces have lower ids the earlier they were learned."""
    parts = list(piece)
    while len(parts) > 2:
        joined = (left + right for left, right in zip(parts, parts[1:], strict=False))
        merges = [(ids[text], index) for index, text in enumerate(joined) if text in ids]
        if not merges:
            return None
        _, index = min(merges)
        parts[index : index + 2] = [parts[index] + parts[index + 1]]
    if len(parts) == 2 and parts[0] in ids and parts[1] in ids:
        return ids[parts[0]], ids[parts[1]]
    return None


def undo_merges(
    tokens: np.ndarray, lengths: np.ndarray, table: np.ndarray, chance: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Splits each piece with probability `chance`, and then each half in the same way.

    tokens (N,) holds sentences of `lengths` (B,) end to end; so does the result.
    """
    ends = np.cumsum(lengths, dtype=np.int64)
    chosen = np.flatnonzero(rng.random(len(tokens), np.float32) < chance)
    while len(chosen := chosen[table[tokens[chosen], 0] >= 0]):
        halves = table[tokens[chosen]]
        tokens = np.insert(tokens, chosen, halves[:, 0])
        ends += np.searchsorted(chosen, ends)
        left = chosen + np.arange(len(chosen))
        tokens[left + 1] = halves[:, 1]
        new = np.stack([left, left + 1], axis=1).ravel()
        chosen = new[rng.random(len(new), np.float32) < chance]
    return tokens, np.diff(ends, prepend=0)
