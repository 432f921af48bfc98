"""Whole runs whose network is too weak to translate, so that phrases must win."""

import os
import shutil
import signal

import numpy as np
import pytest

from nmt.boosting.folder import BoostFolder
from nmt.boosting.original import read_original
from nmt.data.prepare import stored_corpora
from nmt.scoring.overlap import overlap_counts
from nmt.storage.model_folder import StoredModel
from nmt.training import outcome
from nmt.training.ranking import RankingFitter, ScoredCandidates, fit_weights
from nmt.translate.translator import searcher_of
from tests.phrases.helpers import SECRET, sentence_pairs
from tests.support import json_lines, load, output, read_json, run, with_workers, write_lines

PAIRS = sentence_pairs(400)
TRAIN, VALID, TEST = [*PAIRS[:320], SECRET], PAIRS[320:370], PAIRS[370:]
SOURCES, TARGETS = map(list, zip(*TEST, strict=True))
SMALL = ["--steps", 4, "--device", "cpu", "--set", "model.width=8", "--set", "vocab.size=400"]


def files(folder, name, pairs):
    sides = zip(("en", "fur"), zip(*pairs, strict=True), strict=True)
    return [write_lines(folder / f"{name}.{lang}", lines) for lang, lines in sides]


def command(folder):
    data = {"train": TRAIN, "valid": VALID, "test": TEST}
    flags = [word for name, pairs in data.items() for word in (f"--{name}", *files(folder, name, pairs))]
    return ["train", *flags, "--out", folder / "run", *SMALL]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ranked")
    return folder / "run", output(*command(folder))


@pytest.fixture(scope="module")
def translator(trained):
    return load(trained[0])


def test_the_run_translates_by_phrases_where_its_network_cannot(translator):
    assert translator.translate(SOURCES) == translator.translate(SOURCES, only="phrases") == TARGETS
    assert not set(translator.translate(SOURCES, only="network")) & set(TARGETS)
    assert translator.translate(["", "...", "The river finds Xu 31."]) == ["", "...", "Il flum cjate Xu 31."]


def test_text_workers_rank_alike_wherever_the_program_has_gone(trained, translator, monkeypatch, tmp_path):
    monkeypatch.chdir(trained[0].parent)
    shared = with_workers(load("run"), 1)
    monkeypatch.chdir(tmp_path)
    assert shared.translate(SOURCES) == translator.translate(SOURCES) and shared._workers._idle


def test_the_plain_paths_translate_alike(trained, translator, monkeypatch):
    monkeypatch.setenv("NMT_ISA", "none")
    found, expected = (list(each.search(SOURCES[:4], n_best=3)) for each in (load(trained[0]), translator))
    for one, other in zip(sum(found, []), sum(expected, []), strict=True):
        assert one.text == other.text and one.score == pytest.approx(other.score, abs=1e-3)


def test_the_run_ends_with_its_baselines_and_eval_gives_the_same_rows(trained):
    folder, printed = trained
    assert "validation BLEU: 100.00" in printed and "test BLEU: 100.00" in printed
    assert "light correction" in printed
    source, reference = (folder.parent / f"valid.{lang}" for lang in ("en", "fur"))
    rows = json_lines(
        output("eval", "--model", folder, "--src", source, "--ref", reference, "--baselines", "--json")
    )
    scores = read_json(folder / "ranking.json")["scores"]
    assert len(rows) == 5 and rows[0]["chrf"]["score"] == pytest.approx(scores["this run"]["chrf"])
    for row in rows[1:]:
        assert row["system"] in printed and row["chrf"]["score"] == pytest.approx(
            scores[row["system"]]["chrf"]
        )


def test_terms_tags_alignments_and_n_best_lists_work_on_phrases(translator):
    line = "The green river sees the basket."
    assert translator.translate([line], glossary={"river": "Tiliment"}) == ["Il Tiliment vert viot il zeo."]
    tagged = translator.translate(["The <b>green</b> river sees the basket."], protect=True)
    assert tagged == ["Il flum <b>vert</b> viot il zeo."]
    found = next(translator.search([line], n_best=7, attention=True))
    assert sorted(found[0].alignment) == [(0, 0), (1, 2), (2, 1), (3, 3), (4, 4), (5, 5)]
    assert len({each.text for each in found}) == 7 and (np.diff([each.score for each in found]) <= 0).all()
    assert len(found[0].pieces) == len(found[0].log_probabilities) and 0.9 < found[0].confidence <= 1
    assert translator.translate([line], prefix="Ben")[0].startswith("Ben")


def test_the_model_folder_has_phrases_but_not_the_private_ones(trained):
    folder = trained[0]
    assert b"Quenby" in (folder / "phrases.safetensors").read_bytes()
    assert b"quenby" not in (folder / "best" / "phrases.safetensors").read_bytes().lower()
    assert load(folder / "best").translate(SOURCES) == TARGETS


@pytest.mark.parametrize("name", ["ranking.json", "phrases.safetensors"])
def test_a_damaged_file_is_named_and_training_again_mends_it(trained, tmp_path, name):
    folder = shutil.copytree(trained[0], tmp_path / "run")
    (folder / name).write_bytes((folder / name).read_bytes()[:99])
    refused = run("translate", folder, "-i", write_lines(tmp_path / "in.en", SOURCES))
    assert refused.status == 2 and f"{folder / name} is damaged" in refused.err
    (folder / "ranking.json").unlink()
    output("train", "--out", folder)
    assert load(folder).translate(SOURCES) == TARGETS


def test_a_run_that_is_stopped_while_it_fits_ends_alike_when_it_resumes(trained, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(outcome, "baselines", lambda *_: os.kill(os.getpid(), signal.SIGTERM))
        assert run(*command(tmp_path)).status == 128 + signal.SIGTERM
    assert "this run" in output(*command(tmp_path))
    assert read_json(tmp_path / "run/ranking.json") == read_json(trained[0] / "ranking.json")


def test_a_network_that_is_as_good_translates_alone(trained):
    model, network = StoredModel(trained[0]), load(trained[0] / "best")
    sources = [source for source, _ in VALID]
    own = network.translate(sources, only="network", raw=True)
    fitter = RankingFitter(model, searcher_of(network), list(zip(sources, own, strict=True)))
    private, shared = fitter.fit(stored_corpora(trained[0] / "data", model.vocabulary))
    assert private.ranking.decoder and not (private.ranking.choice or shared.ranking.choice or shared.phrases)


def test_a_fine_tuned_run_with_few_validation_lines_keeps_its_parents_phrases(trained, tmp_path):
    new = files(tmp_path, "new", sentence_pairs(430)[400:])
    printed = output("train", "--init", trained[0], "--train", *new, "--out", tmp_path / "run", *SMALL[:4])
    assert "too few to tell" in printed and load(tmp_path / "run").translate(SOURCES) == TARGETS
    assert "ranked with the network" in output("inspect", tmp_path / "run")


def test_boosting_is_judged_against_the_run_with_all_its_phrases(trained, tmp_path):
    BoostFolder(tmp_path).copy_original(read_original(trained[0]))
    assert b"Quenby" in StoredModel(tmp_path / "original").phrases().to_bytes()


def test_a_model_without_phrases_refuses_to_use_them_alone(unbroken, tmp_path):
    refused = run("translate", unbroken, "--only", "phrases", "-i", write_lines(tmp_path / "in.de", ["eins"]))
    assert refused.status == 2 and "--only phrases: this model has none" in refused.err


def test_fitting_finds_the_feature_that_tells_the_better_candidate():
    rng, counts = np.random.default_rng(0), overlap_counts(["a b c d e", "a x c y e"], "a b c d e")
    sentences = [
        ScoredCandidates(rng.normal(size=(2, 2)) * [1, 0.1] + [[0, 1], [0, 0]], counts) for _ in range(99)
    ]
    start = np.array([0.5, -0.5])
    weights = fit_weights(sentences, start, start)
    assert all((each.best_counts(weights) == counts[0]).all() for each in sentences)
