import io
import random

import pytest
from sentencepiece import SentencePieceTrainer

from nmt.data.extension import extend, missing_characters
from nmt.data.subword_dropout import merge_table
from nmt.data.vocabulary import learn_subwords, learn_units
from nmt.text.special import UNK
from nmt.text.subwords import Subwords

OLD = ["The dog sees a cat.", "The cat sees a dog.", "The king finds the children."]
GEORGIAN = ["ძაღლი ხედავს კატას.", "კატა ხედავს ძაღლს.", "მეფე პოულობს ბავშვებს."]


@pytest.fixture(scope="module")
def old():
    return Subwords(learn_subwords(OLD, 300), ["<bt>"])


def pieces(subwords, line):
    return [subwords.piece(id) for id in subwords.encode([line])[0]]


def test_a_new_script_gets_its_characters_and_its_common_words(old):
    new = extend(old, GEORGIAN[:2] * 10 + GEORGIAN[2:]).subwords
    assert pieces(new, "<bt> კატა ხედავს.") == ["<bt>", "▁კატა", "▁ხედავს", "."]
    assert pieces(new, "მეფე") == ["▁", *"მეფე"]  # too rare to be merged
    assert missing_characters(old, GEORGIAN)["ძ"] == 2 and not missing_characters(new, GEORGIAN)
    assert new.encode(OLD) == old.encode(OLD)


def test_a_sample_needs_fewer_uses_of_a_merge(old):
    whole, sampled = (extend(old, GEORGIAN[:1] * 3, share).subwords for share in (1, 0.1))
    assert "▁ხედავს" in pieces(sampled, GEORGIAN[0]) and "▁ხედავს" not in pieces(whole, GEORGIAN[0])


def test_subword_dropout_can_undo_the_new_merges(old):
    new = extend(old, GEORGIAN * 10).subwords
    (word,) = new.encode(["ხედავს"])[0]
    assert "".join(map(new.piece, merge_table(new)[word].tolist())) == "▁ხედავს"


@pytest.mark.parametrize("seed", range(5))
def test_any_text_comes_back_and_each_piece_is_the_old_pieces_that_spell_it(old, seed):
    rng = random.Random(seed)
    alphabet = [*"aaatthhe.,7ძაღ語ሰ\u0301\u200c\t\0\x85▁😀", "<s>", "<0x41>"]
    words = ["".join(rng.choices(alphabet, k=rng.choice([1, 2, 3, 6, 70]))) for _ in range(30)]
    lines = [" ".join(rng.choices(words, k=6)) for _ in range(80)]
    new, spellings = extend(old, lines)
    rows = new.encode(lines)
    assert len(spellings) == len(new) > len(old) and spellings[-1] == [len(old) - 1]  # the tag
    assert new.decode(rows) == old.decode(old.encode(lines))
    assert old.decode([[id for each in row for id in spellings[each]] for row in rows]) == new.decode(rows)
    assert sum(map(len, rows)) < sum(map(len, old.encode(lines)))
    added = [new.piece(id) for id in range(len(old) - 1, len(new) - 1)]
    assert max(map(len, added)) <= 16 and not any(len(piece) > 1 and "." in piece for piece in added)


def test_a_unigram_model_from_elsewhere_gets_characters_in_its_own_normal_form():
    model = io.BytesIO()
    options = {"vocab_size": 30, "hard_vocab_limit": False, "minloglevel": 2}
    SentencePieceTrainer.train(sentence_iterator=iter(OLD), model_writer=model, **options)
    old = Subwords(model.getvalue())
    new, spellings = extend(old, ["კატა ２"] * 20)
    assert pieces(new, "კატა ２") == ["▁", *"კატა", "▁", "2"]
    assert spellings[len(old) :] == [[UNK]] * 4 and new.encode(OLD) == old.encode(OLD)


@pytest.mark.parametrize(
    ("units", "known", "line", "expected"),
    [
        ("characters", "walk V;PST", "läuft V;PRS;3;SG", ["▁", *"läuft", "▁", "V;PRS;3;SG"]),
        ("symbols", "W AO K", f"W ɔː {'ː' * 150}", ["▁W", "▁ɔː", f"▁{'ː' * 150}"]),
    ],
)
def test_a_model_of_words_gets_whole_tags_or_symbols_and_no_merges(units, known, line, expected):
    old = Subwords(learn_units([known] * 2, units, 100))
    new, spellings = extend(old, [line] * 20)
    assert pieces(new, line) == expected and new.units == units
    assert old.decode([[id for each in new.encode([line])[0] for id in spellings[each]]]) == [line]
