import json
import random
import shutil
from pathlib import Path

import pytest
import torch

import nmt
from nmt.cli.main import main
from nmt.config.overrides import read_overrides
from nmt.data import replay
from nmt.reporting.page import report_page
from nmt.storage.history import read_run
from nmt.storage.model_folder import load_model
from nmt.training.run_setup import SetupBuilder
from nmt.training.validation import Validator
from tests.support import FIXTURES
from tests.training.helpers import NUMBERS, Tiny, assert_same_run, contents, rows, signal_after

MORE_NUMBERS = {"sechs": "six", "sieben": "seven", "acht": "eight", "neun": "nine", "elf": "eleven"}
GEORGIAN = dict(zip(["ერთი", "ორი", "სამი", "ოთხი", "ხუთი"], NUMBERS.values(), strict=True))


def write(folder, words, suffixes=("de", "en"), count=12, length=6, name="new"):
    """Lines of six words are longer than any of the parent's."""
    rng = random.Random(name)
    lines = [rng.choices(list(words), k=length) for _ in range(count)]
    source, target = (folder / f"{name}.{suffix}" for suffix in suffixes)
    source.write_text("".join(" ".join(line) + "\n" for line in lines), encoding="utf-8")
    target.write_text("".join(" ".join(map(words.get, line)) + "\n" for line in lines), encoding="utf-8")
    return [source, target]


def pairs_in(*files):
    return set(zip(*(Path(file).read_text(encoding="utf-8").splitlines() for file in files), strict=True))


def trained_on(run):
    lines = (run / "data/kept.txt").read_text(encoding="utf-8").splitlines()
    return set(zip(lines[::2], lines[1::2], strict=True))


def set_up(tiny, parent, files, settings=None, valid=None):
    """The run's setup and data, without training."""
    flags = {"train": files, "valid": valid, "init": parent, "device": "cpu"}
    builder = SetupBuilder(read_overrides(None, tiny.folder / "unused", settings, **flags))
    setup = builder.build(builder.folder())
    folder = tiny.folder / "data"
    return setup, setup.prepare(folder)


def old_pairs(setup):
    return {pair for corpus in setup.old_text.corpora for pair in corpus.pairs}


@pytest.fixture
def parent(unbroken, tmp_path):
    """A copy of the tiny run. Its text files stay where they were."""
    return shutil.copytree(unbroken, tmp_path / "parent")


# The old text


def test_a_run_mixes_in_its_parents_pairs_and_shows_the_old_score_beside_the_new(tiny, parent, capsys):
    before = contents(parent)
    assert tiny.train("--init", parent, "--train", *write(tiny.folder, NUMBERS), "training.replay=2") == 0
    out, err = capsys.readouterr()
    start, last = rows(tiny.run, "start")[0], rows(tiny.run, "valid")[-1]
    assert start["old_score"] == load_model(parent).card.valid_bleu
    assert f"old validation BLEU: {last['old_score']:.2f} ({start['old_score']:.2f} before" in out
    assert f"(best); old validation BLEU {last['old_score']:.2f}" in err
    assert "mixes in 22 pairs" in err and "training.replay=0" in err and "may be lost" not in err
    assert contents(parent) == before
    page = report_page([read_run(tiny.run)])
    assert "Old validation score" in page and "old pairs mixed into an epoch" in page


@pytest.mark.slow
def test_a_fall_of_the_old_score_draws_a_warning(tiny, parent, monkeypatch, capsys):
    files = write(tiny.folder, NUMBERS)
    for after, warns in ((39.0, False), (31.0, True)):
        scores = iter([39.7, after])
        monkeypatch.setattr(Validator, "score", lambda *_, scores=scores: next(scores))
        assert (
            tiny.train("--init", parent, "--train", *files, "--steps", 1, out=tiny.folder / str(after)) == 0
        )
        assert ("lost some of its old skill" in capsys.readouterr().err) == warns


@pytest.mark.parametrize(("ratio", "drawn"), [(0, 0), (0.5, 6), (2, 22), (100, None)])
def test_an_epoch_draws_old_pairs_by_the_setting_and_none_twice(tiny, parent, ratio, drawn):
    setup, data = set_up(tiny, parent, write(tiny.folder, NUMBERS), {"training.replay": ratio})
    old = trained_on(parent)
    assert sum(corpus.epoch_size for corpus in data.train[1:]) == (len(old) if drawn is None else drawn)
    assert set(data.old_valid) == pairs_in(tiny.folder / "valid.de", tiny.folder / "valid.en")
    assert old_pairs(setup) == old < pairs_in(tiny.folder / "train.de", tiny.folder / "train.en")


def test_old_pairs_neither_undo_a_correction_nor_leak_into_validation(tiny, parent):
    corrected, scored, *rest = sorted(dict(trained_on(parent)))
    (tiny.folder / "new.de-en.tsv").write_text(f"{corrected}\tone one one\n", encoding="utf-8")
    (tiny.folder / "dev.de-en.tsv").write_text(f"{scored}\ttwo two\n", encoding="utf-8")
    setup, _ = set_up(tiny, parent, tiny.folder / "new.de-en.tsv", valid=tiny.folder / "dev.de-en.tsv")
    assert sorted(dict(old_pairs(setup))) == rest


def test_old_validation_pairs_that_are_now_trained_on_do_not_flatter_the_old_score(tiny, parent, caplog):
    files = [tiny.folder / "valid.de", tiny.folder / "valid.en"]
    _, data = set_up(tiny, parent, files, valid=write(tiny.folder, NUMBERS))
    assert not data.old_valid and data.summary.replayed_pairs and "cannot be shown" in caplog.text


def test_the_parents_languages_backwards_are_refused_unless_named(tiny, parent):
    files = write(tiny.folder, NUMBERS)[::-1]
    with pytest.raises(
        nmt.UsageError, match="translates de to en, but .* is read as en to de.*--langs en de"
    ):
        set_up(tiny, parent, files)
    assert set_up(tiny, parent, files, {"data.langs": ["en", "de"]})


def test_a_source_under_a_new_tag_corrects_no_old_pair(tiny, parent):
    files = [str(tiny.folder / "train.de"), str(tiny.folder / "train.en")]
    settings = {"data.train": [{"files": files, "tag": "<formal>"}]}
    setup, _ = set_up(tiny, parent, None, settings, valid=write(tiny.folder, NUMBERS))
    assert old_pairs(setup) == trained_on(parent)


@pytest.mark.parametrize(
    ("language", "count", "expected"),
    [("de", 300, (4e-4, 5, 0.2)), ("de", 1200, (1e-3, 1, 0.2)), ("nl", 300, (8e-3, 1, 0.15))],
)
def test_without_a_recipe_the_rate_mix_and_dropout_suit_the_case(tiny, parent, language, count, expected):
    config = set_up(tiny, parent, write(tiny.folder, NUMBERS, (language, "en"), count))[0].config
    assert (config.optimizer.learning_rate, config.training.replay, config.model.dropout) == expected


def test_training_further_on_the_same_data_mixes_nothing_in(tiny, parent):
    _, data = set_up(tiny, parent, [tiny.folder / "train.de", tiny.folder / "train.en"])
    assert len(data.train) == 1 and data.old_valid


@pytest.mark.slow
def test_the_parents_text_comes_from_its_arrays_or_else_its_files(tiny, caplog):
    old, new = Tiny.create(tiny.folder / "old"), write(tiny.folder, NUMBERS)
    assert old.train("--steps", 1) == 0
    whole = set_up(tiny, old.run, new)[0].old_text
    text = (old.folder / "train.en").read_bytes()
    (old.folder / "train.en").unlink()
    assert set_up(tiny, old.run / "best", new)[0].old_text == whole
    (old.run / "data/train0.target.tokens").write_bytes(b"\0\0")
    assert set_up(tiny, old.run, new)[0].old_text is None and "train.en: no such file" in caplog.text
    (old.folder / "train.en").write_bytes(text.replace(b"one", b"1"))
    assert set_up(tiny, old.run, new)[0].old_text is None and "files have changed" in caplog.text
    (old.folder / "train.en").write_bytes(text)
    assert set_up(tiny, old.run, new)[0].old_text == whole


@pytest.mark.slow
def test_the_parents_tags_weights_and_own_parent_are_kept(tiny, parent, monkeypatch):
    back = json.dumps(list(map(str, write(tiny.folder, NUMBERS, length=7, name="back"))))
    corpora = f"data.train=[{{files: {back}, tag: <bt>, weight: 2}}]"
    assert tiny.train("--init", parent, corpora, "training.replay=0.5", "--steps", 1) == 0
    shutil.rmtree(parent)
    setup, data = set_up(tiny, tiny.run, write(tiny.folder, NUMBERS), {"training.replay": 1.5})
    assert [(corpus.tag, corpus.epoch_size) for corpus in data.train[1:]] == [("<bt>", 11), (None, 6)]
    assert data.vocabulary.source.decode([data.train[1].source[0].tolist()])[0].count("<bt>") == 1
    with pytest.raises(nmt.UsageError, match="two_way_epochs needs corpora without tags"):
        set_up(tiny, tiny.run, write(tiny.folder, NUMBERS), {"training.two_way_epochs": 1})


def test_a_large_parent_is_sampled_by_its_corporas_weights(monkeypatch):
    monkeypatch.setattr(replay, "MOST_PAIRS", 100)
    samples = replay.sample_rows([10**9, 10**9, 5], [3, 1, 1], seed=1)
    assert [len(set(rows.tolist())) for rows in samples] == [75, 25, 1]


@pytest.mark.parametrize("run", ["8012cf0/gru/run", "ae1d982/augmented/run"])
def test_a_run_of_an_earlier_release_is_a_parent_like_any_other(tiny, run):
    setup, data = set_up(tiny, FIXTURES / run, write(tiny.folder, NUMBERS))
    assert setup.old_text.pairs > 10 and data.summary.replayed_pairs and data.old_valid


@pytest.mark.parametrize(
    ("words", "suffixes", "cause"),
    [
        (NUMBERS, ("nl", "en"), "it translates de to en, and the new data is nl to en"),
        (NUMBERS, ("de", "fr"), "it translates de to en, and the new data is de to fr"),
        ({new: old for old, new in NUMBERS.items()}, ("src", "tgt"), "seems to be in other languages"),
        (NUMBERS, ("src", "tgt"), None),
        (NUMBERS, ("deu", "en-GB"), None),
    ],
)
def test_only_the_same_languages_are_mixed_by_their_names_or_else_their_words(
    tiny, parent, caplog, words, suffixes, cause
):
    _, data = set_up(tiny, parent, write(tiny.folder, words, suffixes))
    assert (len(data.train), bool(data.old_valid)) == ((1, False) if cause else (2, True))
    assert ("may be lost" in caplog.text) == bool(cause) and (cause or "") in caplog.text


def test_a_model_without_its_run_and_a_small_validation_set_each_draw_a_warning(tiny, parent, caplog):
    model, files = shutil.move(parent / "best", tiny.folder / "best"), write(tiny.folder, NUMBERS, count=300)
    set_up(tiny, model, files)
    assert (
        "may be lost" in caplog.text and "has no data" in caplog.text and "too few to choose" in caplog.text
    )
    caplog.clear()
    set_up(tiny, model, files, valid=write(tiny.folder, NUMBERS, count=100, name="dev"))
    assert "too few to choose" not in caplog.text


@pytest.mark.slow
def test_a_mixed_run_resumes_to_the_bit_with_its_own_copy_or_its_parent(tiny, parent, monkeypatch, capsys):
    flags = ["--init", parent, "--train", *write(tiny.folder, NUMBERS), "--steps", 4]
    assert tiny.train(*flags, out=tiny.folder / "whole") == 0
    signal_after(monkeypatch, 1)
    assert tiny.train(*flags) == 143
    shutil.rmtree(tiny.run / "data")
    signal_after(monkeypatch, 1)
    assert tiny.train(*flags) == 143
    shutil.rmtree(parent)
    assert tiny.train(*flags) == 0
    assert_same_run(tiny.run, tiny.folder / "whole")
    (tiny.run / "data/replay.json").write_text("{")
    assert tiny.train(*flags[:-1], 5) == 2 and "--set training.replay=0" in capsys.readouterr().err
    assert tiny.train(*flags[:-1], 5, "training.replay=0") == 0


def test_a_run_on_a_lent_validation_set_resumes_without_its_data_folder(tiny):
    parent, own = tiny.folder / "parent", [tiny.folder / "train.de", tiny.folder / "train.en"]
    common = ["training.ranking=false", "data.clean=false"]
    assert tiny.train("--valid", *own, "--steps", 1, *common, out=parent) == 0  # it trains on what it lends
    flags = ["--init", parent, "--train", *write(tiny.folder, NUMBERS), "data.holdout=0", *common]
    assert tiny.train(*flags, "--steps", 1) == 0
    shutil.rmtree(tiny.run / "data")
    assert tiny.train(*flags, "--steps", 2) == 0


@pytest.mark.slow
def test_a_model_of_words_is_scored_by_its_own_metric_and_tells_languages_by_their_letters(tiny, capsys):
    def inflections(name, syllables):
        rng = random.Random(name)
        stems = ["".join(rng.choices(syllables.split(), k=5)) for _ in range(60)]
        (tiny.folder / name).write_text("".join(f"{stem} V;PST\t{stem}ed\n" for stem in stems))
        return tiny.folder / name

    tiny.recipe.write_text(tiny.recipe.read_text().replace("vocab: {size: 300}", ""))
    parent = tiny.folder / "parent"
    assert tiny.train("--train", inflections("old.tsv", "ka lo mi tu re"), "--steps", 1, out=parent) == 0
    assert (
        tiny.train("--train", inflections("new.tsv", "ka lo mi tu re"), "--steps", 1, "--init", parent) == 0
    )
    assert "old validation accuracy: " in capsys.readouterr().out
    assert set_up(tiny, parent, inflections("other.tsv", "ak lu mo et ir"))[0].old_text is None


# The vocabulary


@pytest.mark.parametrize(
    "shape", [[], pytest.param(["vocab.shared=false", "model.tie_embeddings=false"], marks=pytest.mark.slow)]
)
def test_new_pieces_start_as_the_mean_of_those_that_spelled_them(tiny, shape, capsys):
    assert tiny.train(*shape, "--steps", 1, out=tiny.folder / "parent") == 0
    flags = ["--train", *write(tiny.folder, GEORGIAN, ("ka", "en")), "--steps", 1]
    assert tiny.train("--init", tiny.folder / "parent", *flags, "optimizer.learning_rate=1e-9") == 0
    assert "--set vocab.extend=false keeps it" in capsys.readouterr().err
    old, new = load_model(tiny.folder / "parent"), load_model(tiny.run)
    (word,), (spelling,) = new.vocabulary.source.encode(["ერთი"])[0], old.vocabulary.source.encode(["ერთი"])
    before, after = old.network.weights(), new.network.weights()
    table = before["source_embedding.weight"]
    torch.testing.assert_close(after["source_embedding.weight"][word], table[spelling].mean(0))
    torch.testing.assert_close({name: after[name][: len(before[name])] for name in before}, before)
    assert not shape or new.vocabulary.target.model_proto == old.vocabulary.target.model_proto


@pytest.mark.slow
def test_a_kept_vocabulary_makes_an_ensemble_with_the_parent(tiny, parent, capsys):
    flags = ["--init", parent, "--train", *write(tiny.folder, GEORGIAN, ("ka", "en")), "--langs", "de", "en"]
    assert tiny.train(*flags, "--steps", 1, "vocab.extend=false") == 0
    assert "vocab.extend is false, though" in capsys.readouterr().err
    assert len(nmt.Translator.load(parent, tiny.run).translate(["eins"], beam=1)) == 1


def test_a_new_script_loses_no_pair_to_the_length_limit(tiny, parent):
    files = write(tiny.folder, GEORGIAN, ("ka", "en"), length=24)
    assert set_up(tiny, parent, files)[1].summary.corpora[0].too_long == 0
    with pytest.raises(nmt.UsageError, match="too long"):
        set_up(tiny, parent, files, {"vocab.extend": False})


def test_a_new_language_extends_the_vocabulary_and_a_new_subject_does_not(tiny, parent):
    words = {source[::-1]: target for source, target in NUMBERS.items()}
    sizes = [
        len(set_up(tiny, parent, write(tiny.folder, words, (language, "en")))[1].vocabulary.source)
        for language in ("de", "nl")
    ]
    assert len(load_model(parent).vocabulary.source) == sizes[0] < sizes[1]


@pytest.mark.slow
def test_a_run_with_an_extended_vocabulary_resumes_to_the_bit(tiny, parent, monkeypatch):
    flags = ["--init", parent, "--train", *write(tiny.folder, GEORGIAN, ("ka", "en")), "--steps", 3]
    assert tiny.train(*flags, out=tiny.folder / "whole") == 0
    signal_after(monkeypatch, 1)
    assert tiny.train(*flags) == 143
    shutil.rmtree(parent)
    shutil.rmtree(tiny.run / "data")
    assert main(["train", "--out", str(tiny.run), "--device", "cpu"]) == 0
    assert_same_run(tiny.run, tiny.folder / "whole")


@pytest.mark.slow
def test_mixing_learns_the_new_and_keeps_the_old_which_is_otherwise_lost(tmp_path):
    def files(words, name):
        return {
            "train": write(tmp_path, words, count=400, length=4, name=name),
            "valid": write(tmp_path, words, count=30, length=4, name=f"{name}-dev"),
        }

    common = {"training.batch_tokens": 256, "optimizer.learning_rate": 0.01, "optimizer.warmup": 20}
    common |= {"model.dropout": 0, "model.word_dropout": 0, "search.beam": 1, "validation.every": 1000}
    common |= {"training.copy_share": 0, "training.phrase_share": 0, "vocab.dropout": 0}
    options = {"device": "cpu", "steps": 250}
    old = nmt.train(
        **files(NUMBERS, "old"), **options, out=tmp_path / "old", settings=common | {"model.width": 32}
    )
    last = {}
    for ratio in (0, 1):
        settings, out = common | {"training.replay": ratio}, tmp_path / f"new{ratio}"
        nmt.train(**files(MORE_NUMBERS, "new"), **options, init=old.folder, out=out, settings=settings)
        last[ratio] = rows(out, "valid")[-1]
    assert old.valid_bleu > 90 and last[0]["old_score"] < 30
    assert last[1]["old_score"] > 90 and last[1]["bleu"] > 90
