import random

import pytest

from nmt.corpus.synthetic import distinct_pairs
from nmt.data.vocabulary import learn_units
from nmt.text.subwords import Subwords
from nmt.text.units import LineShape, is_tag_column, shape_of, tags_in

rng = random.Random(0)


def made_up(letters="abcdefghiklmnoprstu", low=3, high=10, gap="", count=300):
    return [gap.join(rng.choices(letters, k=rng.randint(low, high))) for _ in range(count)]


WORDS, SENTENCES = made_up(), [english for english, _ in distinct_pairs(300)]
HAN = [chr(0x4E00 + index) for index in range(2000)]
SHAPES = {
    "words": (WORDS, LineShape.WORD),
    "capitals": ([word.upper() for word in WORDS], LineShape.WORD),
    "numbers": (made_up("0123456789", 1, 6), LineShape.WORD),
    "some names of two words": (WORDS + made_up(WORDS, 2, 2, " ", 60), LineShape.WORD),
    "bundles": ([f"{word} V;PST;3" for word in WORDS], LineShape.WORD),
    "features": ([f"{word} V PST 3 SG" for word in WORDS], LineShape.WORD),
    "labels": ([f"{word} {rng.choice(['past', 'plural'])}" for word in WORDS], LineShape.WORD),
    "Chinese names": (made_up(HAN, 2, 4), LineShape.WORD),
    "Thai words": (made_up("กขคงจนมยรลว", 3, 9), LineShape.WORD),
    "phonemes": (made_up(["AH0", "AE1", "K", "T", "SH", "NG"], gap=" "), LineShape.SYMBOLS),
    "IPA": (made_up(["t͡ʃʰ", "aː", "ə", "ŋ", "ɑ̃"], gap=" "), LineShape.SYMBOLS),
    "letters and tags": ([f"{' '.join(word)} V;PST" for word in WORDS], LineShape.SYMBOLS),
    "sentences": (SENTENCES, LineShape.TEXT),
    "sentences without stops": ([line.rstrip(".?").lower() for line in SENTENCES], LineShape.TEXT),
    "sentences of one word": (["Go.", "Hi.", "Run!", "Who?"], LineShape.TEXT),
    "terms": (made_up(WORDS, 2, 3, " "), LineShape.TEXT),
    "words among sentences": (WORDS + SENTENCES[:20], LineShape.TEXT),
    "Chinese sentences": (made_up(HAN, 5, 12), LineShape.TEXT),
    "tokenised Chinese": (made_up(made_up(HAN, 1, 2, count=900), gap=" "), LineShape.TEXT),
    "Thai sentences": (made_up("กขคงจนมยรลว", 15, 30), LineShape.TEXT),
    "nothing": (["", " "], LineShape.TEXT),
}


@pytest.mark.parametrize("name", SHAPES)
def test_words_and_symbols_are_told_from_sentences(name):
    lines, shape = SHAPES[name]
    assert shape_of(lines) is shape


@pytest.mark.parametrize(
    ("line", "tags"),
    [
        ("walk V;PST", ["V;PST"]),
        ("WALK V.PTCP;PRS", ["V.PTCP;PRS"]),
        ("<pl> дом N", ["<pl>", "N"]),
        ("talo pos=N,case=ESS +N+Pl", ["pos=N,case=ESS", "+N+Pl"]),
        ("alt ADJ;;ACC; 3SG", ["ADJ;;ACC;", "3SG"]),
        ("NEW YORK", []),
        ("New York", []),
        ("a;b", []),
    ],
)
def test_tags_are_found_beside_a_word(line, tags):
    assert tags_in(line) == tags


def test_a_column_of_tags_has_several_and_is_no_list_of_keys_or_of_words_in_capitals():
    assert is_tag_column(["V;PST", "N;PL"]) and is_tag_column(["V PST", "N PL"] * 5)
    assert not is_tag_column(["V;PST"] * 9) and not is_tag_column(WORDS)
    assert not is_tag_column([f"W{number}" for number in range(50)])
    assert not is_tag_column([word.upper() for word in WORDS])
    assert not is_tag_column(made_up(["AH0", "K", "T", "SH", "NG"], gap=" "))


@pytest.mark.parametrize("lines", [["k æ t", "t æ k"], ["k æ t", "t͡ʃ æ t"]])
def test_symbols_of_one_character_each_are_a_vocabulary_too(lines):
    subwords = Subwords(learn_units(lines, "symbols", 100))
    assert subwords.units == "symbols" and [len(ids) for ids in subwords.encode(lines)] == [3, 3]
