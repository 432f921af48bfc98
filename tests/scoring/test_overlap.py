import sacrebleu

from nmt.scoring.overlap import chrf_of, merit, overlap_counts

REFERENCE = "the cat sat on the mat and the dog sat too"
CANDIDATES = ["the the the the cat", "the cat sat on the mat", "", REFERENCE]


def test_word_counts_are_sacrebleus():
    for candidate, counts in zip(CANDIDATES, overlap_counts(CANDIDATES, REFERENCE), strict=True):
        expected = sacrebleu.corpus_bleu([candidate], [[REFERENCE]])
        assert counts[:2, :4].tolist() == [expected.counts, expected.totals]


def test_better_candidates_have_more_merit():
    counts = overlap_counts(CANDIDATES, REFERENCE)
    assert merit(counts).argsort().tolist() == [2, 0, 1, 3] and chrf_of(counts)[3] == 1
