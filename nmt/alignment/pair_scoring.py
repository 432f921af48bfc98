"""Whether two sentences translate each other, by their words and lengths, with the corpus's own threshold."""

from collections.abc import Sequence

import numpy as np

from nmt.alignment.length_evidence import LengthEvidence
from nmt.alignment.line_arrays import side_lengths, words_of
from nmt.alignment.word_evidence import WordEvidence
from nmt.formats.reader import Pair
from nmt.text.units import LineShape, shape_of

CALIBRATING_PAIRS = 4000
FEWEST_PAIRS, SHAPE_PAIRS = 200, 500
DECOY_SHARE, MOST_DECOYS = 0.08, 400
HARM = 3.0  # of keeping a wrong pair, in sound pairs lost
LEAST_WRONG, MOST_WRONG = 0.001, 0.7  # shares of the corpus; past the second, it looks like chance as a whole
SURELY_WRONG = -8.0
DOUBT = 1.5  # standard errors
FAR = 8.0  # nats and median deviations below the usual pair, where what is worse than chance is surely wrong
TERM = 4  # words, at most


class Pairing:
    def __init__(self, sample: Sequence[Pair]) -> None:
        """The sample is in random order, and has no pair twice.

        A few of its pairs are re-paired before it is learned from. These decoys show what wrong pairs score.
        """
        self.lengths = LengthEvidence.of_pairs(*side_lengths(sample))
        count = min(int(DECOY_SHARE * len(sample)), MOST_DECOYS) if len(sample) >= FEWEST_PAIRS else 0
        decoys = [(sample[at][0], sample[(at + 1) % count][1]) for at in range(count)]
        taught = [*decoys, *sample[count:]]
        self.words = WordEvidence(taught)
        self.learned = frozenset(taught[: self.words.learned])
        sampled = self.evidence(sample[:CALIBRATING_PAIRS])
        # Words that are spelled alike do give a threshold, but it parts the regular from the irregular.
        are_words = all(
            shape_of([pair[side] for pair in sample[:SHAPE_PAIRS]]) is not LineShape.TEXT for side in (0, 1)
        )
        self.threshold = _threshold(sampled, self.evidence(decoys)) if decoys and not are_words else None
        self._is_small = not decoys
        lengths = words_of([pair[0] for pair in sample[:FEWEST_PAIRS]]).lengths
        has_sentences = not are_words and np.median(lengths) > TERM
        self.looks_random = self.threshold is None and not self._is_small and bool(has_sentences)

    @property
    def doubt(self) -> str:
        """Why there is no threshold, if there is none."""
        if self.threshold is not None:
            return ""
        if self._is_small:
            return f"fewer than {FEWEST_PAIRS} distinct pairs cannot teach which words translate which"
        if not self.looks_random:
            return "the lines are words or terms, which cannot vouch for each other"
        return (
            "the sides fit no better than random lines would (if two files have slipped far apart, "
            "--align pairs them anew)"
        )

    def misaligned(self, pairs: Sequence[Pair]) -> np.ndarray:
        """None is, if the corpus gave no threshold."""
        if self.threshold is None:
            return np.zeros(len(pairs), bool)
        # A few words can give little evidence, so the terms among a corpus's sentences need less.
        size = np.add(*side_lengths(pairs)) / sum(self.lengths.means)
        bar = np.minimum(self.threshold, self.threshold * size if self.threshold > 0 else 0)
        return self.evidence(pairs) < bar

    def evidence(self, pairs: Sequence[Pair]) -> np.ndarray:
        """In nats: above 0, a translation is likelier than chance."""
        learned = list(map(self.learned.__contains__, pairs))
        return self.words.of(pairs, learned) + self.lengths.of(*side_lengths(pairs))


def _threshold(sampled: np.ndarray, decoys: np.ndarray) -> float | None:
    """The one that does the most good, given the share of wrong pairs that the corpus seems to have."""
    # Half of the wrong pairs score below the decoys' median, and hardly any sound pair does.
    if 2 * np.mean(sampled <= np.median(decoys)) > MOST_WRONG:
        return None
    # Few decoys tell their median badly, so both it and the count are taken at the low end of their errors.
    low = np.count_nonzero(sampled <= np.quantile(decoys, max(0.5 - DOUBT / np.sqrt(len(decoys)), 0)))
    wrong = max(2 * (low - DOUBT * np.sqrt(low)) / len(sampled), LEAST_WRONG)
    usual = np.median(sampled)
    lowest = np.clip(usual - FAR * max(np.median(np.abs(sampled - usual)), 1), SURELY_WRONG, 0)
    tried = np.arange(lowest, max(decoys.max(), 0) + 1, 0.1)
    removed, caught = (np.searchsorted(np.sort(each), tried) / len(each) for each in (sampled, decoys))
    return float(tried[np.argmax((1 + HARM) * wrong * caught - removed)])
