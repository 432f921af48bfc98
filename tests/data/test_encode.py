import io
import random

import numpy as np
import pytest
from sentencepiece import SentencePieceTrainer

from nmt.config.schema import VocabConfig
from nmt.data.encode import decoded_pairs, encode_lines, encode_words
from nmt.data.vocabulary import learn_subwords
from nmt.text.subwords import Subwords
from tests.data.helpers import PAIRS, prepared, two_files

PARTS = [*"aab  ß语😀.\t\r\0\u00a0\u2581\u3000\u0301", "ab", "<s>", "<0x0A>", "12"]


def rows_of(sentences):
    return [sentences[row].tolist() for row in range(len(sentences))]


@pytest.mark.parametrize("count", [0, 1, 500])
def test_words_encoded_once_each_give_the_pieces_of_their_lines(count):
    rng = random.Random(count)
    lines = ["".join(rng.choices(PARTS, k=rng.randrange(20))) for _ in range(1000)]
    subwords = Subwords(learn_subwords(lines[500:], 400))
    lines = [line + rng.choice(["", "é"]) for line in lines[:count]]
    by_word, whole = encode_words(lines, subwords), encode_lines(lines, subwords)
    assert rows_of(by_word) == rows_of(whole) and np.array_equal(by_word.tokens, whole.tokens)


def test_a_small_corpus_stays_whole_when_a_large_one_is_thinned(tmp_path):
    data = prepared(
        tmp_path / "data",
        two_files(tmp_path, PAIRS[:100]),
        valid=two_files(tmp_path, PAIRS[100:105], "valid"),
    )
    (large,) = data.train
    small = large._replace(
        source=large.source.select(np.arange(100) < 20), target=large.target.select(np.arange(100) < 20)
    )
    whole = list(decoded_pairs([small, large], data.vocabulary, 10**6))
    thinned = list(decoded_pairs([small, large], data.vocabulary, len(large.source.tokens) // 2))
    assert whole == [*PAIRS[:20], *PAIRS[:100]]
    assert thinned[:20] == PAIRS[:20] and 40 < len(thinned) < 60


def test_a_given_model_keeps_its_pieces_across_spaces(tmp_path):
    sources, model = [source for source, _ in PAIRS[:100]], io.BytesIO()
    options = {"model_type": "bpe", "vocab_size": 200, "split_by_whitespace": False, "minloglevel": 2}
    SentencePieceTrainer.train(sentence_iterator=iter(sources), model_writer=model, **options)
    (tmp_path / "own.spm").write_bytes(model.getvalue())
    data = prepared(
        tmp_path / "data",
        two_files(tmp_path, PAIRS[:100]),
        valid=two_files(tmp_path, PAIRS[100:105], "valid"),
        vocab=VocabConfig(model=str(tmp_path / "own.spm")),
    )
    side = data.vocabulary.source
    assert rows_of(data.train[0].source) == side.encode_text(sources) != rows_of(encode_words(sources, side))
