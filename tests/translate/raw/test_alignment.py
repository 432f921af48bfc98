import numpy as np

from nmt.text.subwords import Subwords
from nmt.translate.raw.alignment import align, word_numbers
from nmt.translate.raw.joining import WordCounter
from tests.search.helpers import subwords_model


def test_pieces_belong_to_whitespace_words_even_when_bytes_spell_them():
    subwords = Subwords(subwords_model())
    (ids,) = subwords.encode(["hund ü\t! rot"])
    assert [subwords.piece(id) for id in ids] == [
        "▁hund",
        "▁",
        "<0xC3>",
        "<0xBC>",
        "<0x09>",
        "<0x21>",
        "▁rot",
    ]
    assert word_numbers(subwords, ids, 4).tolist() == [0, -1, 1, 1, -1, 2, 3]


def test_a_word_is_linked_by_the_attention_of_all_its_pieces_and_never_to_the_end_mark():
    attention = np.array([[0.4, 0.3, 0.3, 0.0], [0.2, 0.0, 0.1, 0.7], [0.0, 0.0, 0.0, 1.0]])
    assert align(attention, np.array([0, 1, 1]), np.array([0, 1])) == [(1, 0), (0, 1)]


def test_a_word_that_is_cut_in_two_is_counted_once():
    counter = WordCounter()
    assert [counter.add(text) for text in ("a b", "", "c d", " ", "e")] == [0, 2, 1, 3, 3]
