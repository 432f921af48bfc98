import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sentencepiece import SentencePieceProcessor, SentencePieceTrainer

from nmt.arrays.store import Sentences
from nmt.config.schema import VocabConfig
from nmt.data import vocabulary
from nmt.data.subword_dropout import merge_table, undo_merges
from nmt.data.vocabulary import learn_subwords, sample_pairs
from nmt.errors import UsageError
from nmt.text.special import BOS, EOS, PAD, UNK
from nmt.text.subwords import LINE_BREAKS, Subwords
from tests.data.helpers import PAIRS, demo_subwords, prepared, stored_pairs, surveyed, two_files, write

TEXTS = [text for pair in PAIRS for text in pair]
AWKWARD = [
    "5 m² …，ﬁ",
    "می\u200cخواهم",
    "Quoi\u202f?\xa0!",
    "a▁b ▁ ▁▁c▁",
    "a\tb",
    "<s> <unk> </s> <0x41>",
    "e\u0301 ▅",
]


def foreign_model() -> bytes:
    """SentencePiece's defaults: unigram, no padding piece, no bytes, and the unknown piece at 0."""
    model = io.BytesIO()
    SentencePieceTrainer.train(
        sentence_iterator=iter(TEXTS), model_writer=model, vocab_size=100, minloglevel=2
    )
    return model.getvalue()


@pytest.mark.parametrize("seen", [False, True])
def test_awkward_text_survives_encoding_and_decoding(seen):
    subwords = Subwords(learn_subwords(TEXTS + AWKWARD * 20, 700)) if seen else demo_subwords()
    rows = subwords.encode(AWKWARD)
    assert subwords.decode(rows) == AWKWARD
    assert min(map(min, rows)) > EOS


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.text(st.characters(codec="utf-8") | st.sampled_from(" ▁der")))
def test_only_runs_of_spaces_and_line_breaks_are_altered(text):
    text = LINE_BREAKS.sub("", text)
    subwords = demo_subwords()
    assert subwords.decode(subwords.encode([text])) == [" ".join(filter(None, text.split(" ")))]


def test_no_piece_decodes_to_a_line_break():
    subwords = demo_subwords()
    word = subwords.encode(["the"])[0]
    for text in subwords.decode([[*word, id, *word] for id in range(len(subwords))]):
        assert len(text.splitlines()) == 1


@pytest.mark.parametrize("tags", [(), ("<bt>",)])
def test_special_ids_and_empty_rows_decode_to_nothing(tags):
    subwords = demo_subwords(*tags)
    assert subwords.decode([[], [PAD], [EOS]] * 40) == [""] * 120
    assert subwords.decode([]) == []
    assert subwords.decode([[], [BOS, *subwords.encode(["the dog"])[0], EOS, PAD]]) == ["", "the dog"]
    assert subwords.encode([]) == []


def test_a_tag_is_one_id_only_at_the_start_of_a_line():
    plain, tagged = demo_subwords(), demo_subwords("<bt>", "<2de>")
    assert len(tagged) == len(plain) + 2
    assert tagged.encode(["<2de> the dog"]) == [[len(plain) + 1, *plain.encode(["the dog"])[0]]]
    assert tagged.piece(len(plain) + 1) == "<2de>"
    others = ["the <bt> dog", "<bt>dog", "<new> dog"]
    assert tagged.encode(others) == plain.encode(others)


def test_a_foreign_model_keeps_its_pieces_under_our_special_ids():
    model = foreign_model()
    subwords = Subwords(model)
    row = subwords.encode([TEXTS[0]])[0]
    assert [subwords.piece(id) for id in row] == SentencePieceProcessor(model_proto=model).encode(
        TEXTS[0], out_type=str
    )
    assert [subwords.piece(id) for id in (PAD, UNK, BOS, EOS)] == ["<pad>", "<unk>", "<s>", "</s>"]
    assert len(subwords) == 101
    assert subwords.decode([row]) == [TEXTS[0]]
    assert subwords.encode(["語"])[0][-1] == UNK


def test_a_users_model_works_with_tags_and_unknown_pieces_are_reported(tmp_path, caplog):
    model = foreign_model()
    vocab = VocabConfig(model=write(tmp_path / "my, model.spm", model))
    corpus = two_files(tmp_path, [*PAIRS[:20], ("語 語 語", "語 語 語")], tag="<bt>")
    data = prepared(tmp_path / "data", corpus, vocab=vocab, valid=two_files(tmp_path, PAIRS[-3:], "valid"))
    assert data.vocabulary.source.model_proto == model
    assert data.vocabulary.source.piece(data.train[0].source[0][0]) == "<bt>"
    assert stored_pairs(data)[0] == PAIRS[0]
    assert "unknown to the SentencePiece model" in caplog.text


@pytest.mark.parametrize("content", [b"", b"<unk>\t0\n<s>\t0\n"])
def test_a_file_that_is_no_model_is_named(tmp_path, content):
    vocab = VocabConfig(model=write(tmp_path / "pieces.vocab", content))
    with pytest.raises(UsageError, match=r"pieces\.vocab: not a SentencePiece model"):
        prepared(tmp_path / "data", two_files(tmp_path, PAIRS), vocab=vocab)
    assert not (tmp_path / "data").exists()


def test_more_characters_than_pieces_fall_back_to_bytes():
    texts = ["".join(chr(0x4E00 + (7 * row + column) % 2000) for column in range(9)) for row in range(400)]
    subwords = Subwords(learn_subwords(texts, 300))
    assert len(subwords) <= 300
    assert subwords.decode(subwords.encode(texts)) == texts


@pytest.mark.parametrize("bound", [("SAMPLE_PAIRS", 60), ("SAMPLE_BYTES", 6000)])
def test_the_sample_for_the_vocabulary_follows_the_seed_and_the_weights(tmp_path, monkeypatch, bound):
    monkeypatch.setattr(vocabulary, *bound)
    corpora = two_files(tmp_path, PAIRS[:100]), two_files(tmp_path, PAIRS[100:], "more", weight=9)
    first, again, other = (sample_pairs(surveyed(*corpora, seed=seed)) for seed in (1, 1, 2))
    assert first == again != other
    assert 40 < len(first) < 80
    assert len(set(first) & set(PAIRS[100:])) > 0.75 * len(first)


def test_each_merge_joins_its_halves_and_every_used_piece_can_be_split():
    subwords = demo_subwords("<bt>")
    table = merge_table(subwords)
    for id in np.flatnonzero(table[:, 0] >= 0).tolist():
        assert "".join(map(subwords.piece, table[id].tolist())) == subwords.piece(id)
    used = {id for row in subwords.encode(TEXTS) for id in row}
    assert all((table[id, 0] >= 0) == (len(subwords.piece(id)) > 1) for id in used)
    assert (table[:260] == -1).all() and (table[-1] == -1).all()


@pytest.mark.parametrize("chance", [0.0, 0.3, 1.0])
def test_undoing_merges_keeps_the_text_and_repeats_from_its_seed(chance):
    subwords, texts = demo_subwords(), ["", *TEXTS, "", "語"]
    whole, table = Sentences.from_rows(subwords.encode(texts)), merge_table(subwords)
    before = whole.tokens.copy()
    (tokens, lengths), (again, _) = (
        undo_merges(whole.tokens, whole.lengths, table, chance, np.random.default_rng(5)) for _ in range(2)
    )
    assert subwords.decode([row.tolist() for row in np.split(tokens, np.cumsum(lengths)[:-1])]) == texts
    assert np.array_equal(tokens, again) and np.array_equal(whole.tokens, before)
    assert (len(tokens) == len(before)) == (chance == 0)
    assert (table[tokens] == -1).all() == (chance == 1)


def test_merges_are_undone_at_the_given_rate():
    table = np.array([[-1, -1], [0, 0], [1, 1]])
    _, lengths = undo_merges(np.full(20_000, 2), np.ones(20_000, int), table, 0.2, np.random.default_rng(0))
    expected = [0, 0.8, 0.2 * 0.8**2, 0.2 * 2 * 0.2 * 0.8, 0.2**3]
    assert np.bincount(lengths) / 20_000 == pytest.approx(expected, abs=0.01)
