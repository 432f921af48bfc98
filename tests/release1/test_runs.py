"""Whole runs that release 1 left stopped must work as they did. scripts/make_format_fixtures.py made them."""

import html
import json
import re
import shlex
import shutil

import pytest
import torch

from tests.release1.relocation import edit_record, relocate
from tests.release1.support import (
    FIXTURES,
    load,
    metrics,
    output,
    read_json,
    translate,
    translate_command,
    write_lines,
)

MACHINE_FIELDS = {"time", "seconds", "tokens_per_second", "peak_memory"}
ROUNDING = 1e-4


@pytest.fixture(params=["gru", "rnn", "cpu_recipe", "no_recipe"])
def folder(request, tmp_path, monkeypatch):
    copy = shutil.copytree(FIXTURES / "release1" / request.param, tmp_path.resolve() / request.param)
    monkeypatch.chdir(copy)
    return copy


@pytest.fixture
def expected(folder):
    return read_json(folder / "expected.json")


def assert_matches(found, wanted, where):
    """Equal within rounding, but `found` may have gained keys."""
    if isinstance(wanted, dict):
        for key in wanted.keys() - MACHINE_FIELDS:
            assert key in found, f"{where} has no {key}"
            assert_matches(found[key], wanted[key], f"{where}.{key}")
    elif isinstance(wanted, list):
        assert len(found) == len(wanted), f"{where}: {found} is not {wanted}"
        for index, pair in enumerate(zip(found, wanted, strict=True)):
            assert_matches(*pair, f"{where}[{index}]")
    else:
        close = pytest.approx(wanted, rel=ROUNDING) if isinstance(wanted, float) else wanted
        assert found == close, f"{where}: {found!r} is not {wanted!r}"


def forced_scores(translator, expected):
    scores = translator.score(expected["sources"], expected["references"], tag=expected["tag"])
    return [{"log_probability": score.log_probability, "tokens": score.tokens} for score in scores]


def original_command(folder, expected):
    return [word.replace(expected["folder"], str(folder)) for word in shlex.split(expected["command"])[1:]]


def resume(folder, expected, command):
    """Checks that the run ends where it did under release 1. Returns the settings logged as changed."""
    run, wanted = folder / "run", expected["resumed"]
    before, log_size = metrics(run), (run / "train.log").stat().st_size
    printed = output(*command)

    log = (run / "train.log").read_bytes()[log_size:].decode()
    assert f"Resuming from step {expected['stopped_at']} " in log
    rows = metrics(run)
    assert rows[: len(before)] == before
    assert_matches(rows[len(before) :], wanted["rows"], "rows")
    clock = [row["seconds"] for row in rows if "seconds" in row]
    assert clock == sorted(clock)
    assert set(wanted["printed"]) <= set(printed.splitlines())
    assert_matches(read_json(run / "best/model.json"), wanted["card"], "model.json")
    assert_matches(forced_scores(load(run), expected), wanted["model"]["forced"], "forced")
    return re.findall(r"Changed: (\S+)", log)


def test_the_model_translates_and_scores_as_it_did(folder, expected):
    translator, sources, tag = load(folder / "run"), expected["sources"], expected["tag"]
    found = {
        "translations": translate(translator.translate, sources, tag=tag),
        "n_best": [
            [{"text": entry.text, "score": entry.score} for entry in entries]
            for entries in translate(translator.search, sources, n_best=3, tag=tag)
        ],
        "forced": forced_scores(translator, expected),
    }
    assert_matches(found, expected["model"], "model")


def test_the_commands_translate_and_score_with_the_model_alone(folder, expected, tmp_path):
    model = shutil.move(folder / "run/best", tmp_path / "model")
    sources, references = (write_lines(tmp_path / name, expected[name]) for name in ("sources", "references"))
    tag = ["--tag", expected["tag"]] if expected["tag"] else []
    translations = output(*translate_command(model, "-i", sources, *tag))
    assert translations.splitlines() == expected["model"]["translations"]
    scores = output("score", model, "--src", sources, "--tgt", references, "--device", "cpu", *tag)
    wanted = [score["log_probability"] for score in expected["model"]["forced"]]
    assert_matches([float(line) for line in scores.splitlines()], wanted, "scores")


def test_inspect_says_what_it_did(folder, expected):
    lines = [line.split() for line in output("inspect", folder / "run").splitlines()]
    assert [line for line in expected["inspect"] if line.split() not in lines] == []


@pytest.mark.parametrize("data", ["with_data", "without_data"])
@pytest.mark.parametrize("how", ["original_command", "out_alone"])
def test_the_run_resumes_as_it_did(folder, expected, how, data):
    relocate(folder, expected["folder"])
    if data == "without_data":
        shutil.rmtree(folder / "run/data")
    command = original_command(folder, expected)
    if how == "out_alone":  # the stored device does not count, and a GPU has other dropout
        command = ["train", "--out", folder / "run", *(["--device", "cpu"] * torch.cuda.is_available())]
    assert resume(folder, expected, command) == []


def test_the_run_resumes_after_it_and_its_files_have_moved(folder, expected):
    changed = resume(folder, expected, original_command(folder, expected))
    assert set(changed) <= {"data.test"}  # release 1 knows a test set by its path


@pytest.mark.parametrize("folder", ["rnn"], indirect=True)
def test_a_position_holds_the_epoch_before_the_window(folder, expected):
    """With one window an epoch the two are only added, and a run with several is too large to keep."""

    def into_the_third_of_four_windows(text):
        record = json.loads(text)
        record["state"]["position"][1:3] = 2, 4
        return json.dumps(record)

    edit_record(folder / "run", into_the_third_of_four_windows)
    assert resume(folder, expected, original_command(folder, expected)) == []


def test_the_report_shows_the_run(folder):
    page = html.unescape(output("report", folder / "run", "-o", "-"))
    validation = [row for row in metrics(folder / "run") if row["kind"] == "valid" and row["best"]][-1]
    assert "<svg" in page
    assert f"{validation['bleu']:.2f}" in page
    assert validation["samples"][0]["source"] in page
    assert read_json(folder / "run/data/summary.json")["corpora"][0]["name"] in page
