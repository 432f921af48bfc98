"""Whole runs that earlier commits left stopped must work as they did: see scripts/make_stored_fixtures.py."""

import html
import json
import re
import shlex
import shutil

import pytest
import torch

from tests.storage.relocation import edit_record, relocate
from tests.support import (
    FIXTURES,
    load,
    metrics,
    output,
    read_json,
    run,
    translate,
    translate_command,
    write_lines,
)

pytestmark = pytest.mark.usefixtures("unlimited")

MACHINE_FIELDS = {"time", "seconds", "tokens_per_second", "peak_memory"}
ROUNDING = 1e-4
OLDEST = [f"8012cf0/{name}" for name in ("gru", "rnn", "cpu_recipe", "no_recipe")]
RUNS = [*OLDEST, "ae1d982/augmented", "acb2b7f/no_recipe", "acb2b7f/fine_tuned"]
BOOSTED = "acb2b7f/boosted"


def only(*names):
    return pytest.mark.parametrize("folder", names, indirect=True)


@pytest.fixture(params=RUNS)
def folder(request, tmp_path, monkeypatch):
    copy = shutil.copytree(FIXTURES / request.param, tmp_path.resolve() / "copy")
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
    """Checks that the run ends where it did when it was stored. Returns the settings logged as changed."""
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


@only(*RUNS, BOOSTED)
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
    if real_text := expected["model"].get("real_text"):
        found["real_text"] = dict(zip(real_text, translator.translate(list(real_text)), strict=True))
    assert_matches(found, expected["model"], "model")


def test_the_commands_translate_and_score_with_the_model_alone(folder, expected, tmp_path):
    model = shutil.move(folder / "run/best", tmp_path / "model")
    sources, references = (write_lines(tmp_path / name, expected[name]) for name in ("sources", "references"))
    tag = ["--tag", expected["tag"]] if expected["tag"] else []
    translations = output(*translate_command(model, "-i", sources, *tag))
    assert translations.splitlines() == expected["model"]["translations"]
    scores = output("score", model, "--src", sources, "--tgt", references, "--device", "cpu", *tag)
    wanted = [score["log_probability"] for score in expected["model"]["forced"]]
    printed = [float(line) for line in scores.splitlines()]  # with four decimals
    assert printed == pytest.approx(wanted, rel=ROUNDING, abs=1e-4)


@only(*RUNS, BOOSTED)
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
    assert "differently" not in (folder / "run/train.log").read_text(encoding="utf-8")


def test_the_run_resumes_after_it_and_its_files_have_moved(folder, expected):
    changed = resume(folder, expected, original_command(folder, expected))
    assert set(changed) <= {"data.test"}  # a test set is known by its path


@only("8012cf0/rnn")
def test_a_position_holds_the_epoch_before_the_window(folder, expected):
    """With one window an epoch the two are only added, and a run with several is too large to keep."""

    def into_the_third_of_four_windows(text):
        record = json.loads(text)
        record["state"]["position"][1:3] = 2, 4
        return json.dumps(record)

    edit_record(folder / "run", into_the_third_of_four_windows)
    assert resume(folder, expected, original_command(folder, expected)) == []


def test_the_report_shows_the_run(folder):
    page = html.unescape(output("report", folder / "run", "--sentences", "-o", "-"))
    validation = [row for row in metrics(folder / "run") if row["kind"] == "valid" and row["best"]][-1]
    assert "<svg" in page and "The run was stopped before its end" in page
    assert f"{validation['bleu']:.2f}" in page
    assert validation["samples"][0]["source"] in page
    name = read_json(folder / "run/data/summary.json")["corpora"][0]["name"]
    assert name.rpartition("/")[2] in page and "/fixture/" not in page


@only("acb2b7f/fine_tuned")
def test_a_fine_tuned_run_resumes_without_its_parent(folder, expected):
    relocate(folder, expected["folder"])
    shutil.rmtree(folder / "parent")
    assert resume(folder, expected, ["train", "--out", folder / "run", "--device", "cpu"]) == []


@only(BOOSTED)
def test_a_boost_folder_goes_on_as_it_did(folder, expected):
    relocate(folder, expected["folder"])
    outcome = run(*original_command(folder, expected))
    assert outcome.status == 0 and "Resuming from step 207 " in outcome.err and "Changed" not in outcome.err
    assert_matches(read_json(folder / "run/boost.json"), expected["resumed"]["record"], "boost.json")
    assert "forward-1" in output("report", folder / "run", "-o", "-")


@only("ae1d982/data_recipe")
@pytest.mark.parametrize("flags", [[], ["--encoding", "utf-8"]])
def test_a_run_whose_text_is_now_read_otherwise_resumes_with_a_warning_and_its_own_settings(
    folder, expected, flags
):
    relocate(folder, expected["folder"])
    outcome = run(*original_command(folder, expected), *flags)
    assert outcome.status == 0 and "warning: this nmt reads the run's files differently" in outcome.err
    assert "Resuming from step 3 " in outcome.err and "Finished after 5 updates" in outcome.err
    assert "Changed" not in outcome.err and "Chosen" not in outcome.err


@only("ae1d982/augmented")
def test_a_run_is_found_again_though_its_languages_are_now_told_otherwise(folder, expected):
    relocate(folder, expected["folder"])
    (folder / "runs").mkdir()
    (folder / "run").rename(folder / "runs/de-en")
    command = [
        "train",
        "--train",
        "train.de",
        "train.en",
        "--valid",
        "valid.de",
        "valid.en",
        "--device",
        "cpu",
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("nmt.corpus.two_files.languages_of_files", lambda *_: ("gsw", "en"))
        output(*command)
    assert [path.name for path in (folder / "runs").iterdir()] == ["de-en"]
    assert "Resuming from step 146 " in (folder / "runs/de-en/train.log").read_text(encoding="utf-8")
