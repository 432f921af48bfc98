"""Nothing is scripted here: the models learn enough of the grammar to write sound pairs."""

import random
import shutil
import signal
from itertools import product

import pytest

import nmt
from nmt.cli.main import main
from nmt.storage.boost_record import read_boost_record
from nmt.storage.history import read_run
from tests.boosting.faults import boost_with_signal
from tests.boosting.helpers import PAIRS, TRAIN, UNSEEN, boost_command, train_run, whole_request, write_sides
from tests.scoring.helpers import write
from tests.storage.relocation import relocate
from tests.support import FIXTURES, read_json
from tests.training.helpers import assert_same_run, exit_status, start_process

STAGES = ["reverse-1", "forward-1", "reverse-2", "forward-2", "student-2"]


def check_stops(tmp_path, stops, *flags):
    settings = ["model.width=32", "training.batch_tokens=256", "training.checkpoint_every=15"]
    run = train_run(tmp_path, "--steps", "40", *(word for each in settings for word in ("--set", each)))
    commands = [boost_command(run, tmp_path / name, *whole_request(run), *flags) for name in ("a", "b")]
    assert main(commands[0]) == 0
    for number, place, moment in stops:
        status = exit_status(start_process(boost_with_signal, commands[1], number, place, moment))
        assert status == (-number if number == signal.SIGKILL else 128 + number), place
    assert main(commands[1]) == 0
    spared, struck = (read_boost_record(tmp_path / name) for name in ("a", "b"))
    assert spared.stages[2].synthetic_pairs > 0
    for ours, theirs in zip(struck.stages, spared.stages, strict=True):
        assert_same_run(tmp_path / "b" / ours.name, tmp_path / "a" / theirs.name)
        assert ours.model_dump(exclude={"seconds"}) == theirs.model_dump(exclude={"seconds"})
    assert struck.model == spared.model and not list((tmp_path / "b").rglob("*.partial"))


@pytest.mark.slow
def test_a_kill_in_each_stage_gives_the_same_weights(tmp_path):
    places = ["reverse-1/checkpoints", "forward-1/checkpoints", "student-1/checkpoints"]
    check_stops(tmp_path, [(signal.SIGKILL, place, 2) for place in places])


@pytest.mark.long
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_stop_in_every_kind_of_step_gives_the_same_weights(tmp_path, number):
    stops = [("boost.json", 1), ("original", 3), ("translations", 1)]
    for stage in STAGES:
        stops += [("text", 2), (f"{stage}/data", 2), (f"{stage}/checkpoints", 1)]
        if number == signal.SIGKILL:  # after SIGTERM, a short stage may already have saved its model
            stops.append((f"{stage}/best", 2))
    check_stops(tmp_path, [(number, *stop) for stop in stops], "--rounds", 2)


@pytest.mark.long
def test_back_translation_beats_the_run_and_every_command_takes_the_folder(tmp_path, capsys):
    flags = ["--steps", "300", "--set", "model.width=48", "--set", "optimizer.learning_rate=0.015"]
    run, out = train_run(tmp_path, *flags, train=TRAIN, valid=UNSEEN[:150]), tmp_path / "out"
    write(tmp_path / "mono.de", [target for _, target in UNSEEN[150:]])
    assert main(boost_command(run, out, "--mono-target", tmp_path / "mono.de")) == 0
    record = read_boost_record(out)
    assert record.model == "forward-1" and record.stages[-1].gain > 0 and record.stages[-1].p_value < 0.05
    capsys.readouterr()
    source, target = (str(tmp_path / f"test.{language}") for language in ("en", "de"))
    write(tmp_path / "page.md", [PAIRS[0][0]])
    for words in (
        ["translate", out, "-i", source],
        ["score", out, "--src", source, "--tgt", target],
        ["document", out, tmp_path / "page.md", "-o", tmp_path / "page.de.md"],
        ["export", out, "-o", tmp_path / "onnx"],
        ["train", "--init", out, "--train", source, target, "--steps", 1, "--out", tmp_path / "tuned"],
    ):
        assert main(list(map(str, words))) == 0
    assert "--tag" not in capsys.readouterr().err


@pytest.mark.long
@pytest.mark.parametrize(
    "fixture",
    [path.parents[1] for path in sorted(FIXTURES.glob("*/*/run/config.yaml"))],
    ids=lambda path: path.name,
)
def test_a_run_of_an_earlier_release_is_boosted(tmp_path, fixture):
    folder = shutil.copytree(fixture, tmp_path / "fixture")
    relocate(folder, read_json(folder / "expected.json")["folder"])
    nmt.train(out=folder / "run")
    assert main(boost_command(folder / "run", tmp_path / "out", "--rounds", 2)) == 0
    assert not read_boost_record(tmp_path / "out").waiting


@pytest.mark.long
def test_a_fine_tuned_run_is_boosted_with_its_parents_text_mixed_in(run, tmp_path):
    tuned = train_run(tmp_path, "--init", run, train=UNSEEN[100:140])
    assert main(boost_command(tuned, tmp_path / "out", "--mono-source", tmp_path / "mono.en")) == 0
    stage = read_run(tmp_path / "out/forward-1")
    assert stage.settings["training.init"] == str(tmp_path / "out/original") and stage.data.replayed_pairs


@pytest.mark.long
def test_a_model_of_words_is_boosted_and_judged_by_accuracy(tmp_path, capsys):
    words = ["".join(letters) for letters in product("bdklt", "aeiu", "mnrs", "aeo")]
    random.Random(1).shuffle(words)
    pairs = [(word, " ".join(f"{letter.upper()}H" for letter in word)) for word in words]
    files = [write_sides(tmp_path / name, pairs[at::4]) for at, name in enumerate(("train", "valid", "mono"))]
    settings = {"model.width": 32, "speed.threads": 1}
    nmt.train(train=files[0], valid=files[1], out=tmp_path / "run", steps=120, settings=settings)
    mono = ["--mono-source", files[2][0], "--mono-target", files[2][1]]
    assert main(boost_command(tmp_path / "run", tmp_path / "out", *mono, "--rounds", 2)) == 0
    assert "Valid accuracy" in capsys.readouterr().out
    assert read_boost_record(tmp_path / "out").stages[2].synthetic_pairs > 60
