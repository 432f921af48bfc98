"""An n-gram model with modified Kneser-Ney smoothing (Chen and Goodman 1998), stored as a trie."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from nmt.arrays.ragged import Ragged, look_up, ranges

ORDER = 4
RESERVED = 4  # ids before the words'
NULL, UNKNOWN, START, END = range(RESERVED)  # NULL is the partner of a word that has none


@dataclass(frozen=True, eq=False)
class LanguageModel:
    """A node is an n-gram. The root comes first, then each word by its id, and then the longer ones."""

    keys: np.ndarray  # rising: the node of all words but the last, shifted left by 32, plus the last
    log_probabilities: np.ndarray
    backoffs: np.ndarray  # the log-weight of falling back on the suffix
    suffixes: np.ndarray  # the node of all words but the first

    @classmethod
    def learn(cls, text: Ragged, words: int, origins: np.ndarray | None = None) -> Self:
        """Given each sentence's origin, an n-gram of three or more words is kept only if it has several."""
        tokens, depths = _framed(text)
        nodes, keys, suffixes = tokens + 1, [np.arange(-1, words)], [np.zeros(words + 1, np.int64)]
        counts, opening = [np.bincount(nodes, minlength=words + 1)], [np.zeros(words + 1, bool)]
        sentences, common = np.cumsum(depths == 0) - 1, [np.ones(words + 1, bool)]
        for order in range(2, ORDER + 1):
            at = np.flatnonzero(depths >= order - 1)
            distinct, examples, inverse, seen = np.unique(nodes[at - 1] << 32 | tokens[at], True, True, True)
            suffixes.append(nodes[at[examples]])
            nodes[at] = sum(map(len, keys)) + inverse
            keys.append(distinct)
            counts.append(seen)
            common.append(
                seen > 0 if origins is None or order == 2 else is_shared(inverse, origins[sentences[at]])
            )
            opening.append((depths[at[examples]] == order - 1) | (order == ORDER))
        ends = np.cumsum([1, words, *map(len, keys[1:])])
        key, suffix, kept = map(np.concatenate, (keys, suffixes, common))
        # An n-gram that could have a word before it counts its different predecessors instead.
        count = np.bincount(suffix[words + 1 :], minlength=len(key))
        count = np.where(np.concatenate(opening), np.concatenate(counts), count)

        probabilities, left_over = np.full(len(key), 1 / words), np.ones(len(key))
        for level in map(slice, ends, ends[1:]):
            contexts = key[level] >> 32
            discounts = np.where(kept[level], _discounts(count[level]), count[level])
            totals = np.maximum(np.bincount(contexts, count[level]), 1)[contexts]
            left_over[contexts] = np.bincount(contexts, discounts)[contexts] / totals
            lower = left_over[contexts] * probabilities[suffix[level]]
            probabilities[level] = (count[level] - discounts) / totals + lower
        logs, numbers = np.log([probabilities[kept], left_over[kept]]).astype(np.float32), kept.cumsum() - 1
        key[1:] = numbers[key[1:] >> 32] << 32 | key[1:] & 0xFFFFFFFF
        return cls(key[kept], logs[0], logs[1], numbers[suffix[kept]].astype(np.int32))

    def score(self, text: Ragged, whole: bool = True) -> np.ndarray:
        """Each packed sentence's log-probability. Unless it is `whole`, it has no start and no end."""
        tokens, depths = _framed(text)
        nodes = np.where((depths > 0) | whole, tokens + 1, -1)
        scores = self.log_probabilities[tokens + 1]
        for order in range(2, ORDER + 1):
            contexts = np.where(depths >= order - 1, np.roll(nodes, 1), -1)
            nodes = np.where(contexts >= 0, look_up(self.keys, contexts << 32 | tokens), -1)
            backed_off = scores + np.where(contexts >= 0, self.backoffs[contexts], 0)
            scores = np.where(nodes >= 0, self.log_probabilities[nodes], backed_off)
        scores[(tokens == START) | ((tokens == END) & (not whole))] = 0
        return np.add.reduceat(scores, np.flatnonzero(depths == 0))

    def step(self, state: int, word: int) -> tuple[float, int]:
        """The word's log-probability after a state, and the next state."""
        total = 0.0
        while True:
            node = int(self.keys.searchsorted(state << 32 | word))
            if node < len(self.keys) and self.keys[node] == state << 32 | word:
                return total + float(self.log_probabilities[node]), int(self.states[node])
            total += float(self.backoffs[state])
            state = int(self.suffixes[state])

    def is_sound(self, words: int) -> bool:
        """Whether every word has a node, and every node leads back to the root."""
        arrays = self.keys, self.log_probabilities, self.backoffs, self.suffixes
        nodes = np.arange(self.keys.size)
        return (
            [(each.dtype, each.shape) for each in arrays] == [(np.dtype(t), nodes.shape) for t in "qffi"]
            and words >= RESERVED
            and np.array_equal(self.keys[: words + 1], np.arange(-1, words))
            and bool((np.diff(self.keys) > 0).all() and (self.keys >> 32 < nodes).all())
            and bool(((self.suffixes >= 0) & (self.suffixes < nodes.clip(1))).all())
        )

    @cached_property
    def first_children(self) -> np.ndarray:
        """Of each node, and one more to close the last."""
        children = np.bincount(self.keys[1:] >> 32, minlength=len(self.keys))
        return np.append(1, children).cumsum().astype(np.int32)

    @cached_property
    def states(self) -> np.ndarray:
        """Each node's longest suffix that some n-gram continues, so that more hypotheses recombine."""
        states = np.arange(len(self.keys), dtype=np.int32)
        childless = np.diff(self.first_children) == 0
        for _ in range(ORDER):
            states = np.where(childless[states], self.suffixes[states], states)
        return states


def is_shared(kinds: np.ndarray, origins: np.ndarray) -> np.ndarray:
    """For each kind, numbered from 0, whether its sightings have different origins."""
    return np.bincount(np.unique(kinds << 32 | origins) >> 32) > 1


def _framed(text: Ragged) -> tuple[np.ndarray, np.ndarray]:
    """The words with START and END around each sentence, and how far each is from its START."""
    lengths = text.lengths + 2
    depths = ranges(np.zeros_like(lengths), lengths)
    tokens = np.where(depths == 0, START, END)
    tokens[(depths > 0) & (np.roll(depths, -1) > 0)] = text.tokens
    return tokens, depths


def _discounts(counts: np.ndarray) -> np.ndarray:
    """For each count. Ones are added, and the result bounded, for the sake of tiny corpora."""
    times = np.bincount(counts.clip(max=5), minlength=6)[1:5] + 1
    sizes = np.arange(1, 4)
    by_count = sizes - (sizes + 1) * times[0] / (times[0] + 2 * times[1]) * times[1:] / times[:-1]
    return np.append(0, by_count.clip(0.1 * sizes, 0.95 * sizes))[counts.clip(max=3)]
