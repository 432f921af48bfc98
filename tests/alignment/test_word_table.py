import random
import zlib
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nmt.alignment import ibm_model, word_table_learning
from nmt.alignment.word_spans import WordFinder, hash_spellings
from nmt.alignment.word_table import FORMAT, WordTable
from nmt.arrays.ragged import Ragged
from nmt.arrays.store import Sentences
from nmt.config.schema import VocabConfig
from nmt.corpus.synthetic import distinct_pairs, grammar
from nmt.data import prepare
from tests.data.helpers import PAIRS, demo_subwords, prepared, two_files

CHINESE = {"dog": "狗", "cat": "猫", "horse": "马", "teacher": "老师", "friend": "朋友", "doctor": "医生"}
THAI = {"dog": "หมา", "cat": "แมว", "horse": "ม้า", "teacher": "ครู", "friend": "เพื่อน", "doctor": "แพทย์"}


def table_of(folder, pairs, **settings):
    return prepared(folder / "data", two_files(folder, pairs), **settings).notes[""].word_table


def best(table, word):
    entry = np.flatnonzero(table.sources == table.source_words.index(word))[0]
    return table.target_words[table.targets[entry]]


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """One pair in 25 has a negation, which is often translated in a way of its own."""
    pairs = list(distinct_pairs(2500))
    for index in range(0, len(pairs), 25):
        english, german = pairs[index]
        negation = f"un{index}" if index % 250 == 0 else ["nie", "niemals"][index % 2]
        pairs[index] = f"{english[:-1]} never.", f"{german[:-1]} {negation}."
    return table_of(tmp_path_factory.mktemp("table"), pairs)


def test_words_are_paired_with_their_translations_in_any_word_order(table):
    expected = {"dog": "hund", "kings": "könige", "today": "heute", "seen": "gesehen", "whether": "ob"}
    assert {word: best(table, word) for word in expected} == expected
    assert np.bincount(table.sources, table.forward).max() <= 1.01


def test_lost_words_are_named_once_and_as_written(table):
    table = replace(table, counts=10 * table.counts)  # it takes hundreds to be sure of a word
    source = "Today the Dog sees the dog, and my CAT."
    assert table.untranslated(source, "Heute sieht der Hund den Hund und meine Katze.") == []
    assert table.untranslated(source, "Heute sieht der den und meine.") == ["Dog", "CAT"]
    assert table.untranslated(source, "HEUTE SIEHT DER „HUND“ MEINE CAT!") == []


def test_sound_pairs_never_have_a_noun_flagged_and_seldom_another_word(table):
    flagged = [word for pair in distinct_pairs(3000)[2500:] for word in table.untranslated(*pair)]
    nouns = {noun[number][0] for noun in grammar()["nouns"] for number in ("singular", "plural")}
    assert nouns.isdisjoint(flagged) and len(flagged) < 25


def test_a_lost_negation_is_flagged_unless_another_word_may_stand_for_it(table):
    source = "The dog sees the cat never."
    assert table.untranslated(source, "Der Hund sieht die Katze niemals.") == []
    assert table.untranslated(source, "Der Hund sieht die Katze.") == ["never"]
    assert table.untranslated(source, "Der Hund sieht die Katze keinesfalls.") == []


def test_an_unknown_form_is_judged_as_the_word_without_its_ending(table):
    assert table.untranslated("The dog sees the horsey.", "Der Hund sieht das.") == ["horsey"]
    assert table.untranslated("The dog sees the horsey.", "Der Hund sieht das Pferd.") == []
    assert table.untranslated("The dog sees the horsey.", "Der Hund sieht das horsey.") == []


@pytest.mark.parametrize("words", [CHINESE, THAI])
def test_scripts_without_spaces_work_on_either_side(tmp_path, words):
    rng = random.Random(1)
    filler = {f"w{n}": chr(0x5000 + n) if words is CHINESE else chr(0xE01 + n) * 2 for n in range(20)}
    pairs = []
    for _ in range(1500):
        chosen = [rng.choice(list(filler)), rng.choice(list(words)), rng.choice(list(filler))]
        pairs.append((" ".join(chosen), "".join((words | filler)[word] for word in chosen)))
    vocab, (friend, other) = VocabConfig(size=385), (words["friend"], filler["w3"])
    forward = table_of(tmp_path, pairs, vocab=vocab)
    assert forward.untranslated("w3 friend w3", other + friend + other) == []
    assert "friend" in forward.untranslated("w3 friend w3", other + other)
    backward = table_of(tmp_path, [pair[::-1] for pair in pairs], vocab=vocab)
    assert backward.untranslated(other + friend + other, "w3 friend w3") == []
    lost = backward.untranslated(other + friend + other, "w3 w3")
    assert lost and all(word in friend for word in lost)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.text() | st.sampled_from(["Dog", "İ", "狗", " ", "cat."])).map("".join), st.text())
def test_any_text_gives_only_words_of_the_source(table, source, translation):
    assert all(word.lower() in source.lower() for word in table.untranslated(source, translation))


def test_a_table_is_read_back_as_it_was(table):
    again = WordTable.from_bytes(table.to_bytes())
    assert all(np.array_equal(value, getattr(table, name)) for name, value in vars(again).items())


def test_a_damaged_table_is_refused(table):
    content = table.to_bytes()
    flipped = [
        content[:at] + bytes([content[at] ^ 4]) + content[at + 1 :] for at in (3, 200, len(content) - 1)
    ]
    unfit = [replace(table, target_words=["one"]).to_bytes(), replace(table, counts=np.ones(1)).to_bytes()]
    for damaged in [b"", content[:-9], FORMAT + zlib.compress(b"other"), *flipped, *unfit]:
        with pytest.raises(ValueError, match="word table"):
            WordTable.from_bytes(damaged)


def test_a_table_is_learned_once_for_its_text(tmp_path, monkeypatch):
    first = table_of(tmp_path, PAIRS)
    with monkeypatch.context() as patch:
        patch.setattr(prepare, "learn_word_table", lambda *_: pytest.fail("it was learned again"))
        assert table_of(tmp_path, PAIRS).to_bytes() == first.to_bytes()
    assert best(table_of(tmp_path, [pair[::-1] for pair in PAIRS]), "hund") == "dog"


def test_a_large_corpus_is_sampled_by_the_seed_within_the_bounds(tmp_path, monkeypatch):
    monkeypatch.setattr(word_table_learning, "SAMPLE_PAIRS", 120)
    monkeypatch.setattr(word_table_learning, "MAX_CELLS", 3000)
    monkeypatch.setattr(ibm_model, "STEP", 500)
    data = prepared(tmp_path / "data", two_files(tmp_path, PAIRS))
    first, again, other = (
        word_table_learning.learn_word_table(data.train, [0], data.vocabulary, seed) for seed in (1, 1, 2)
    )
    assert first.to_bytes() == again.to_bytes() != other.to_bytes()
    assert first.counts.sum() < 500 and best(first, "today") == "heute"


@pytest.mark.parametrize(
    "pairs", [[("?", "!"), ("!", "?"), ("..", ".")], [("a", "b"), ("c", "d"), ("e", "f")]]
)
def test_text_with_nothing_to_align_gives_an_empty_table(tmp_path, pairs):
    table = table_of(tmp_path, pairs)
    assert not len(table.sources) and table.untranslated("a c e", "") == []


def test_words_are_found_in_tokens_however_they_are_cut():
    subwords = demo_subwords("<bt>")
    rows = Sentences.from_rows(subwords.encode(["<bt> The (DOG) sees 42 café-dogs.", "?", "狗猫 dog"]))
    text, finder = Ragged.packed(rows.tokens, rows.lengths), WordFinder(subwords)
    words = finder.find(text)
    expected = ["the", "dog", "sees", "42", "café", "dogs", "狗", "猫", "dog"]
    assert finder.spell(text, words, np.arange(len(words.starts))) == expected
    assert words.hashes.tolist() == hash_spellings([word.encode() for word in expected]).tolist()
    assert words.offsets.tolist() == [0, 6, 6, 9]
    assert words.spaced.tolist() == [True, False, True, True, True, False, True, False, True]
