import contextlib
import io
import json
import os
import shutil
import signal
from types import SimpleNamespace

import pytest

import nmt
from nmt.boosting import corpora
from nmt.boosting.evaluation import Judge
from nmt.boosting.folder import BoostFolder
from nmt.cli.main import main
from nmt.config.recipes import read_recipe
from nmt.corpus.corpora import corpora_at
from nmt.formats.reader import ReadOptions
from nmt.storage.card import find_model
from nmt.training.update import Updater
from tests.boosting.helpers import (
    PAIRS,
    STUDENT,
    TRAIN,
    UNSEEN,
    VALID,
    boost_command,
    record_of,
    train_run,
    whole_request,
    write_sides,
)
from tests.reporting.helpers import Page, section, verdict
from tests.scoring.helpers import write
from tests.training.helpers import contents, signal_after

STAGES = ["original", "reverse-1", "forward-1", "student-1"]
GERMAN, ENGLISH = dict(PAIRS), {target: source for source, target in PAIRS}


@pytest.fixture(scope="module", autouse=True)
def nearly_right_translations():
    """A few updates teach no model to translate, so synthetic text comes from the grammar, with a mark."""
    translate = corpora.translate_lines

    def scripted(model, lines, *arguments, **options):
        if "beam" not in options:  # validation
            return translate(model, lines, *arguments, **options)
        table = ENGLISH if model.name.startswith("reverse") else GERMAN
        return [table[line.rpartition("> ")[2].removesuffix("!")] + "!" for line in lines]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(corpora, "translate_lines", scripted)
        yield


@pytest.fixture(scope="module")
def boosted(run, tmp_path_factory, nearly_right_translations):
    folder, before = tmp_path_factory.mktemp("boosted") / "out", contents(run)
    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.redirect_stderr(io.StringIO()) as log:
        assert main(boost_command(run, folder, *whole_request(run))) == 0
    return SimpleNamespace(folder=folder, out=out.getvalue(), log=log.getvalue(), run_before=before)


@pytest.fixture
def copy(boosted, tmp_path):
    return shutil.copytree(boosted.folder, tmp_path / "moved")


@pytest.fixture
def no_training(monkeypatch):
    monkeypatch.setattr(Updater, "update", lambda *_: pytest.fail("finished work was repeated"))


def trained_on(stage):
    """Each corpus's tag and pairs, as the stage read them."""
    data = read_recipe(stage / "config.yaml").config().data
    files = ((corpus.tag, stage.parent / "text" / os.path.basename(corpus.files[0])) for corpus in data.train)
    options = ReadOptions(columns=data.columns)
    return [(tag, list(corpora_at([path], options)[0].open().pairs)) for tag, path in files]


def test_the_plan_comes_first_and_the_table_last(boosted):
    plan = boosted.log[: boosted.log.index("Stage 1 of 3")]
    assert all(f"\n  {name}: " in plan for name in STAGES[1:]) and "\nExpected time: about " in plan
    lines = boosted.out.splitlines()
    assert [line.split()[0] for line in lines[1:5]] == STAGES
    assert ["(p = " in line for line in lines[1:5]] == [False, False, True, True]
    assert lines[-1] == f"model: {boosted.folder}"


def test_the_run_is_not_changed(run, boosted):
    assert contents(run) == boosted.run_before


def test_each_stage_trains_on_the_right_side_of_the_right_text(boosted):
    reverse, forward, student = (trained_on(boosted.folder / name) for name in STAGES[1:])
    assert reverse == [(None, [pair[::-1] for pair in TRAIN])]
    assert [(tag, sorted(pairs)) for tag, pairs in forward] == [
        (None, sorted(TRAIN)),
        (None, sorted((source, f"{target}!") for source, target in UNSEEN[:20])),
        ("<bt>", sorted((f"{source}!", target) for source, target in UNSEEN[20:50])),
    ]
    assert [(tag, len(pairs)) for tag, pairs in student] == [(None, 120), (None, 120), (None, 20), (None, 30)]
    assert all(target.endswith("!") for _, pairs in student[1:] for _, target in pairs)


def test_the_scores_are_those_of_each_stages_own_model(boosted):
    sources, references = zip(*VALID, strict=True)
    for stage in record_of(boosted.folder)["stages"]:
        given, wanted = (references, sources) if stage["is_reverse"] else (sources, references)
        translations = nmt.Translator.load(boosted.folder / stage["name"]).translate(given)
        assert stage["score"] == nmt.evaluate(translations, wanted).scores["bleu"].score


def test_the_folder_stands_for_its_student_in_other_commands(run, copy, capsys):
    source, target = (str(run.parent / f"valid.{language}") for language in ("en", "de"))
    outputs = []
    for model in map(str, (copy, copy / "student-1")):
        assert main(["translate", model, "-i", source]) == 0
        assert main(["eval", "--model", model, "--src", source, "--ref", target]) == 0
        assert main(["inspect", model, "--dot"]) == 0
        outputs.append(capsys.readouterr().out)
    assert outputs[0] == outputs[1]
    assert main(["train", "demo", "--out", str(copy)]) == 2


def test_the_report_compares_the_stages(boosted, tmp_path):
    assert main(["report", str(boosted.folder), "-o", str(tmp_path / "page.html")]) == 0
    html = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert [text for text in Page(section(html, "stages")).texts if text in STAGES] == STAGES
    assert all(stage in section(html, "runs") for stage in STAGES) and str(boosted.folder) not in html


def test_the_report_has_one_verdict_for_each_boost_folder(boosted, copy):
    text, command = verdict(boosted.folder, shutil.copytree(copy, copy.parent / "other/out"))
    assert text.count("Boosting finished.") == text.count("The model is student-1") == 2
    assert "out #1" in text and "out #2" in text and command[:3] == ["eval", "--model", "out"]


def test_the_reports_command_finishes_a_stopped_boost(run, boosted, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with monkeypatch.context() as patch:
        signal_after(patch, 2)
        assert main(boost_command(run, "out", *whole_request(run))) == 128 + signal.SIGTERM
    text, command = verdict("out")
    assert "Boosting was stopped" in text
    for name, own in {
        "source.txt": "mono.en",
        "target.txt": "mono.de",
        "student.yaml": "student.yaml",
    }.items():
        shutil.copy(run.parent / own, name)
    assert main(command) == 0
    assert record_of(tmp_path / "out")["fingerprints"] == record_of(boosted.folder)["fingerprints"]
    assert "Boosting finished" in verdict("out")[0]


def test_a_finished_folder_repeats_no_work_even_after_a_move(run, boosted, copy, capsys, no_training):
    assert main(boost_command(run, copy, *whole_request(run))) == 0
    assert capsys.readouterr().out == boosted.out.replace(str(boosted.folder), str(copy))


@pytest.mark.parametrize(("gain", "model"), [(0, "original"), (-1, "original"), (1, "forward-1")])
def test_the_original_is_kept_unless_a_stage_beats_it(
    run, copy, capsys, monkeypatch, no_training, gain, model
):
    scores, result = {"original": 10, "reverse-1": 99, "forward-1": 10 + gain}, Judge.result

    def scripted(self, name, *arguments):
        return result(self, name, *arguments).model_copy(update={"score": scores[name]})

    monkeypatch.setattr(Judge, "result", scripted)
    assert main(boost_command(run, copy, *whole_request(run)[:4])) == 0
    assert find_model(copy) == copy / model / "best"
    assert ("Nothing helped" in capsys.readouterr().out) == (model == "original")
    assert contents(copy / "original/best") == contents(run / "best")


def test_other_text_or_another_student_is_refused_and_nothing_is_lost(run, copy, tmp_path, capsys):
    before, request = contents(copy), whole_request(run)
    write(tmp_path / "other.de", [target for _, target in UNSEEN[60:70]])
    for flags, message in [
        (request[2:], "other text for --mono-source"),
        ([*request, "--mono-target", tmp_path / "other.de"], "other text for --mono-target"),
        ([*request[:4], "--student", "cpu"], "another --student recipe"),
    ]:
        assert main(boost_command(run, copy, *flags)) == 2
        assert message in capsys.readouterr().err
    assert contents(copy) == before


@pytest.mark.parametrize("names_its_recipe", [True, False])
def test_a_built_in_student_recipe_may_be_retuned_after_its_stage_began(
    run, copy, tmp_path, monkeypatch, capsys, names_its_recipe
):
    monkeypatch.setattr("nmt.config.recipes.FOLDER", tmp_path)
    description = "description: A small model for your own files, in about ten minutes on two cores.\n"
    (tmp_path / "cpu.yaml").write_text(description + STUDENT)
    (tmp_path / "demo.yaml").write_text(STUDENT)
    shutil.rmtree(copy / "student-1")
    command = boost_command(run, copy, *whole_request(run)[:4], "--student")
    assert main([*command, "cpu"]) == 0
    student = contents(copy / "student-1")
    if not names_its_recipe:  # as version 0.1.0 stored it
        record = record_of(copy)
        del record["built_in_students"]
        (copy / "boost.json").write_text(json.dumps(record))
    (tmp_path / "cpu.yaml").write_text("description: Retuned.\ntraining: {steps: 99}")
    assert main([*command, "demo"]) == 2 and "another --student recipe" in capsys.readouterr().err
    assert main([*command, "cpu"]) == 0 and contents(copy / "student-1") == student


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("missing --out out", "no such run folder"),
        ("{run}/best --out out", "does not know its data"),
        ("{boosted} --out out", "already boosted"),
        ("{run} --out {run}/inner", "would change the run"),
        ("{run} --out {run}/..", "holds other files"),
        ("{run} --out out --rounds 0", "nothing to do"),
        ("{run} --out out --rounds -1", "give a number"),
        ("{run} --out out --student cpo", "did you mean cpu"),
        ("{run} --out out --mono-target missing.de", "missing.de"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(
    run, boosted, tmp_path, monkeypatch, capsys, words, message
):
    monkeypatch.chdir(tmp_path)
    assert main(["boost", *(word.format(run=run, boosted=boosted.folder) for word in words.split())]) == 2
    assert message in capsys.readouterr().err
    assert not any(tmp_path.iterdir()) and contents(run) == boosted.run_before


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"model": "../run"}, "is damaged"),
        ({"format_version": 2}, "newer nmt"),
        ({"model": None}, "no model yet"),
    ],
)
def test_a_record_that_names_no_stage_is_explained(tmp_path, fields, message):
    (tmp_path / "boost.json").write_text(json.dumps({"format_version": 1} | fields))
    with pytest.raises(nmt.UsageError, match=message):
        nmt.Translator.load(tmp_path)


def test_a_folder_that_lost_its_record_is_not_taken_over_by_another_run(unbroken, copy, capsys):
    (copy / "boost.json").unlink()
    assert main(boost_command(unbroken, copy)) == 2
    assert "is not the model of" in capsys.readouterr().err


def test_a_second_booster_is_kept_out(run, tmp_path, capsys):
    with BoostFolder(tmp_path).claimed():
        assert main(boost_command(run, tmp_path)) == 2
    assert "another nmt boost is running" in capsys.readouterr().err


@pytest.mark.slow
def test_a_run_that_is_unfinished_changed_or_without_its_text_is_refused(tmp_path, monkeypatch, capsys):
    run = train_run(tmp_path)
    command = boost_command(run, tmp_path / "out", "--mono-source", tmp_path / "mono.en")

    def refusal():
        assert main(command) == 2
        return capsys.readouterr().err

    assert main(command) == 0
    signal_after(monkeypatch, 1)
    assert main(["train", "--out", str(run), "--steps", "30"]) == 128 + signal.SIGTERM
    assert "has not finished" in refusal()
    assert main(["train", "--out", str(run)]) == 0
    assert "before it was trained further" in refusal()
    write_sides(tmp_path / "train", TRAIN[1:])
    assert "has changed since" in refusal()
    (tmp_path / "train.de").unlink()
    assert "train.de: no such file" in refusal()


@pytest.mark.slow
def test_more_rounds_go_on_from_the_finished_ones(run, boosted, copy, monkeypatch):
    first_round = [contents(copy / name) for name in STAGES]
    assert main(boost_command(run, copy, *whole_request(run)[:4], "--rounds", 2)) == 0
    assert [contents(copy / name) for name in STAGES] == first_round
    assert [stage["name"] for stage in record_of(copy)["stages"]] == [*STAGES[:3], "reverse-2", "forward-2"]
    # Now the other texts have a written source.
    assert [tag for tag, _ in trained_on(copy / "reverse-2")] == [None, None, "<bt>", None]


@pytest.mark.slow
def test_held_out_pairs_stay_out_of_every_stage(tmp_path):
    run = train_run(tmp_path, valid=None)
    assert main(boost_command(run, tmp_path / "out")) == 0
    held = list(corpora_at([tmp_path / "out/text/valid.tsv"], ReadOptions())[0].open().pairs)
    texts = {
        text.rstrip("!") for _, pairs in trained_on(tmp_path / "out/forward-1") for p in pairs for text in p
    }
    assert held and texts == {text for pair in TRAIN if pair not in held for text in pair}


@pytest.mark.slow
def test_a_runs_own_tag_stays_on_its_synthetic_pairs(run, tmp_path):
    data = {
        "train": [
            {"files": write_sides(tmp_path / "a", TRAIN), "tag": "<2de>"},
            {"files": write_sides(tmp_path / "b", [(s, s[::-1]) for s, _ in TRAIN[:9]]), "tag": "<2xx>"},
        ],
        "valid": {"files": write_sides(tmp_path / "valid", VALID), "tag": "<2de>"},
    }
    nmt.train(run.parent / "recipe.yaml", out=tmp_path / "run", settings={"data": data})
    assert main(boost_command(tmp_path / "run", tmp_path / "out", *whole_request(run)[2:4])) == 0
    assert trained_on(tmp_path / "out/reverse-1") == [(None, [pair[::-1] for pair in TRAIN])]
    assert [tag for tag, _ in trained_on(tmp_path / "out/forward-1")] == ["<2de>", "<2xx>", "<2de>"]
