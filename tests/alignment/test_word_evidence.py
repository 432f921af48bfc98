import numpy as np

from nmt.alignment.word_evidence import WordEvidence
from tests.cleaning.helpers import FINNISH, RUSSIAN, SOUND


def evidence(pairs, learned, taught):
    return WordEvidence(taught).of(pairs, [learned] * len(pairs))


def test_unseen_translations_score_above_chance_and_wrong_pairs_below():
    unseen = SOUND[500:]
    wrong = [(left[0], right[1]) for left, right in zip(unseen, unseen[1:], strict=False)]
    assert evidence(unseen, False, SOUND[:500]).min() > 0
    assert np.median(evidence(wrong, False, SOUND[:500])) < 0


def test_a_pair_does_not_vouch_for_itself():
    odd = [(FINNISH[0], RUSSIAN[1])]
    with_own_counts, left_out = (evidence(odd, learned, SOUND + odd)[0] for learned in (False, True))
    never_seen = evidence(odd, False, SOUND)[0]
    assert abs(left_out - never_seen) < 1 < 5 < with_own_counts - never_seen
