import io
import random
import re
from itertools import islice

import numpy as np
import pytest
from sentencepiece import SentencePieceTrainer

from nmt.config.schema import Config, VocabConfig
from nmt.data import batches
from nmt.data.batches import BatchStream, Position
from nmt.data.shapes import Shape
from nmt.text.special import EOS, PAD, UNK
from tests.data.helpers import prepared, two_files, write

ENGLISH = "dog cat horse teacher friend doctor house garden river table window bridge".split()
GERMAN = "Hund Katze Pferd Lehrer Freund Arzt Haus Garten Fluss Tisch Fenster Brücke".split()
CHINESE = "狗 猫 马 师 友 医 房 园 河 桌 窗 桥".split()
COLOURS = {"red": ("rote", "红"), "green": ("grüne", "绿"), "black": ("schwarze", "黑")}
VOCAB = VocabConfig(size=450)
SHARES = {"copy_share": 0.5, "phrase_share": 0.3}


def parallel(kind="german", size=400):
    """The two nouns change places. Every tenth pair has a name, and another tenth a number."""
    rng, pairs = random.Random(1), []
    for index in range(size):
        first, second = rng.sample(range(len(ENGLISH)), 2)
        colour, name = rng.choice(list(COLOURS)), "".join(rng.sample("abdeiklmnorstu", 5)).capitalize()
        extra = {0: name, 5: str(index)}.get(index % 10, "")
        end = f", {extra}." if extra else "."
        source = f"The {colour} {ENGLISH[first]} sees ({ENGLISH[second]}){end}"
        if kind == "chinese":
            extra = "汤姆" if extra == name and index % 50 else extra
            target = f"{CHINESE[second]}，看，{COLOURS[colour][1]}{CHINESE[first]}，{extra}。"
        else:
            end = ", nichts." if extra and kind == "nothing copied" else end
            target = f"Nun: {GERMAN[second]} sieht der {COLOURS[colour][0]} {GERMAN[first]}{end}"
        pairs.append((source, target))
    return [*pairs[:-1], ("? " * 40 + ".", "? " * 40 + ".")]  # which leaves room for substitutes


@pytest.fixture(autouse=True)
def few_function_words(monkeypatch):
    for module in ("alignment.word_alignment", "data.augmentation.substitution"):
        monkeypatch.setattr(f"nmt.{module}.FUNCTION_WORDS", 2)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return data_of(tmp_path_factory.mktemp("data"), parallel())


def data_of(folder, pairs, vocab=VOCAB):
    valid = two_files(folder, pairs[:2], "v")
    return prepared(folder / "data", two_files(folder, pairs), vocab=vocab, valid=valid, clean=False)


def stream(data, corpora=(), seed=1, dropout=0.0, **training):
    training = {"batch_tokens": 512} | SHARES | training
    config = Config(seed=seed, data={"train": corpora}, vocab={"dropout": dropout}, training=training)
    return BatchStream(data.train, data.vocabulary, config, True, data.word_tables)


def rows_of(batch_stream, epoch=0):
    """One epoch's pairs, as ids."""
    rows = []
    for batch in batch_stream.batches(Position(epoch=epoch)):
        assert Shape(len(batch.source), *batch.target.shape) in batch_stream.shapes
        for pair in zip(batch.source.T, batch.target.T, strict=True):
            if pair[0][0] != PAD:
                rows.append([side[: side.tolist().index(EOS)].tolist() for side in pair])
        if batch.position.epochs == epoch + 1:
            return rows


def texts_of(data, rows):
    sides = (
        subwords.decode(side) for subwords, side in zip(data.vocabulary, zip(*rows, strict=True), strict=True)
    )
    return list(zip(*sides, strict=True))


def split(pairs, originals):
    """The changed sentences, and the phrases."""
    new = [pair for pair in pairs if pair not in originals]
    return [pair for pair in new if pair[0].endswith(".")], [
        pair for pair in new if not pair[0].endswith(".")
    ]


def substitutes(text):
    known = {"the", "sees", "nun", "sieht", "der", *ENGLISH, *map(str.lower, GERMAN), *COLOURS}
    known |= {german for german, _ in COLOURS.values()}
    return sorted(word for word in re.findall(r"\w+", text) if word.lower() not in known)


@pytest.mark.parametrize("vocab", [VOCAB, VocabConfig(size=380, shared=False)])
def test_aligned_words_become_the_same_stand_in_on_both_sides(tmp_path, vocab):
    data = data_of(tmp_path, parallel(), vocab)
    pairs = texts_of(data, rows_of(stream(data)))
    changed, phrases = split(pairs, parallel())
    assert len(pairs) - len(phrases) == 400 and 120 < len(changed) < 230
    for source, target in changed:
        assert substitutes(source) == substitutes(target) != []
        assert [
            noun in source.strip("().").replace("(", " ").replace(")", " ").split() for noun in ENGLISH
        ] == [noun in re.findall(r"\w+", target) for noun in GERMAN]
        assert "( " not in source and "  " not in source + target
    found = [substitutes(source) for source, _ in changed]
    assert (
        sum(words[0].isdigit() for words in found) > 20 and sum(words[-1].istitle() for words in found) > 50
    )
    assert sum(len(set(words)) > 1 for words in found) > 20


def test_phrases_are_right_and_keep_their_case(data):
    rows = rows_of(stream(data, copy_share=0))
    changed, phrases = split(texts_of(data, rows), parallel())
    words = dict(zip(ENGLISH, GERMAN, strict=True)) | {colour: both[0] for colour, both in COLOURS.items()}
    words |= {"sees": "sieht"}
    assert not changed and 80 < len(phrases) < 160
    for source, target in phrases:
        expected = " ".join(words.get(word.lower(), word) for word in source.split())
        assert {*target.lower().split(), "der"} == {*expected.lower().split(), "der"}
        assert [*data.vocabulary.source.encode([source, target])] in rows
    assert {len(source.split()) for source, _ in phrases} >= {1, 2}
    assert any(source.islower() for source, _ in phrases)


def test_a_lower_case_corpus_gets_no_capitals(tmp_path):
    pairs = [(source.lower(), target.lower()) for source, target in parallel()]
    data = data_of(tmp_path, pairs)
    changed, phrases = split(texts_of(data, rows_of(stream(data))), pairs)
    assert changed and phrases and all(text == text.lower() for pair in changed + phrases for text in pair)


def test_between_scripts_only_numbers_are_swapped(tmp_path):
    pairs = parallel("chinese")
    data = data_of(tmp_path, pairs, VocabConfig(size=400))
    changed, _ = split(texts_of(data, rows_of(stream(data))), pairs)
    names = {word for source, _ in pairs for word in substitutes(source)}
    assert len(changed) > 40
    for source, target in changed:
        assert all(word.isdigit() or word in names for word in substitutes(source))
        assert sorted(re.findall(r"\d+", source)) == sorted(re.findall(r"\d+", target)) and " " not in target


def test_a_corpus_that_copies_nothing_gets_no_substitutes(tmp_path):
    pairs = parallel("nothing copied")
    data = data_of(tmp_path, pairs)
    changed, phrases = split(texts_of(data, rows_of(stream(data))), pairs)
    assert phrases and not changed


def test_a_separator_that_the_corpus_changes_is_not_taught_to_stay(tmp_path):
    pairs = [(re.sub(r"(\d+)", r"\1.5", en), re.sub(r"(\d+)", r"\1,5", de)) for en, de in parallel()]
    data = data_of(tmp_path, pairs)
    targets = " ".join(target for _, target in texts_of(data, rows_of(stream(data, copy_share=1))))
    assert re.search(r"\d[:/-]\d", targets) and not re.search(r"\d\.\d", targets)


def test_each_epoch_and_seed_has_its_own_substitutes(data):
    seen = [
        set(split(texts_of(data, rows_of(stream(data, seed=seed), epoch)), parallel())[0])
        for seed, epoch in [(1, 0), (1, 1), (2, 0)]
    ]
    assert len(set.union(*seen)) > 0.98 * sum(map(len, seen))


def test_an_augmented_stream_resumes_to_the_bit(data, monkeypatch):
    monkeypatch.setattr(batches, "WINDOW_TOKENS", 4000)
    monkeypatch.setattr(batches, "PART_TOKENS", 1500)
    settings = {"dropout": 0.1, "two_way_epochs": 1}
    unbroken = list(islice(stream(data, **settings).batches(Position()), 45))
    assert unbroken[-1].position.epochs > 1.5
    for batch, expected in list(zip(unbroken, unbroken[1:], strict=False))[::9]:
        resumed = next(stream(data, **settings).batches(batch.position))
        assert np.array_equal(resumed.source, expected.source) and np.array_equal(
            resumed.target, expected.target
        )


def test_with_both_shares_at_zero_the_table_changes_nothing(data):
    plain = BatchStream(data.train, data.vocabulary, Config(training={"batch_tokens": 512}), True)
    assert rows_of(stream(data, copy_share=0, phrase_share=0)) == rows_of(plain) != rows_of(stream(data))


@pytest.mark.parametrize("known", [True, False])
def test_tags_and_weights_hold_for_swapped_pairs_and_phrases(tmp_path, data, known):
    corpora = [
        two_files(tmp_path, parallel(), tag="<dog>", weight=2),
        two_files(tmp_path, parallel(size=100), "b"),
    ]
    valid = two_files(tmp_path, parallel(size=2), "valid")
    own = None if known else data.vocabulary
    tagged = prepared(tmp_path / "data", *corpora, vocab=VOCAB, vocabulary=own, valid=valid, clean=False)
    (tag,) = tagged.vocabulary.source.encode(["<dog> "])
    rows = rows_of(stream(tagged, corpora))
    untagged = [(source[len(tag) :], target) for source, target in rows if source[: len(tag)] == tag]
    pairs = texts_of(tagged, untagged)
    changed, phrases = split(pairs, parallel())
    assert len(pairs) - len(phrases) == 800 and len(changed) > 200 and 180 < len(phrases) < 300
    assert 100 < len(rows) - len(untagged) < 150


@pytest.mark.parametrize("kind", ["unigram", "word", "char"])
def test_a_model_of_the_users_own_gets_no_unknown_pieces(tmp_path, kind):
    pairs, model = [(en.lower(), de) for en, de in parallel()], io.BytesIO()
    SentencePieceTrainer.train(
        sentence_iterator=(text for pair in pairs for text in pair),
        model_writer=model,
        model_type=kind,
        vocab_size=400,
        hard_vocab_limit=False,
        character_coverage=1.0,
        minloglevel=2,
    )
    data = data_of(tmp_path, pairs, VocabConfig(model=write(tmp_path / "own.model", model.getvalue())))
    rows = rows_of(stream(data))
    unknown = sum(int((side.tokens == UNK).sum()) for side in data.train[0][:2])
    assert len(rows) >= 400 + (kind != "word") and all(side for row in rows for side in row)
    assert sum(side.count(UNK) for row in rows for side in row) <= unknown


@pytest.mark.parametrize(
    "pairs", [[("?", "!"), ("!", "?")], [("a", "b"), ("c", "d")], [("?", "狗"), ("!", "狗")]]
)
def test_a_corpus_with_nothing_to_align_is_left_as_it_is(tmp_path, pairs):
    data = data_of(tmp_path, pairs)
    assert sorted(texts_of(data, rows_of(stream(data, copy_share=1, phrase_share=1)))) == sorted(pairs)


def test_no_stand_in_makes_a_sentence_longer_than_the_longest_shape(tmp_path):
    pairs = [(f"{word} {index}", f"{index} {word}") for word in ENGLISH for index in range(9)]
    data = data_of(tmp_path, pairs)
    rows = rows_of(stream(data, copy_share=1, phrase_share=0))
    assert len(rows) == len(pairs) and max(len(source) for source, _ in rows) == data.longest[""]
