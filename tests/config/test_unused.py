"""No flag or setting of `nmt train` is dropped without a word."""

from pathlib import Path

import pytest
import yaml

from nmt.training.fine_tuning import parent
from tests.support import FIXTURES, output, run

MODEL = FIXTURES / "ae1d982/augmented/run"
DATA = "--train train.de train.en --device cpu"


@pytest.fixture(autouse=True)
def files(tiny, monkeypatch):
    monkeypatch.chdir(tiny.folder)
    monkeypatch.setattr("nmt.training.run_setup.prepare", lambda *_: None)  # it comes after the settings
    monkeypatch.setattr(parent, "LEAST_VALID", 0)


def warnings_of(command):
    outcome = run("train", *(MODEL if word == "MODEL" else word for word in command.split()), "--dry-run")
    assert outcome.status == 0, outcome.err
    return [
        line for line in outcome.err.splitlines() if line.startswith("warning: ") and "be lost" not in line
    ]


@pytest.mark.parametrize(
    ("command", "warning"),
    [
        (
            f"{DATA} --valid train.de train.en --valid valid.de valid.en",
            "--valid train.de train.en is ignored",
        ),
        (f"{DATA} --seed 1 --seed 2", "--seed 1 is ignored"),
        (f"{DATA} --set seed=1 --set seed=2", "--set seed is given again"),
        (f"{DATA} --set training.steps=5 --steps 6", "--set training.steps is ignored: --steps also sets"),
        (f"{DATA} --init MODEL --set vocab.size=3000", "vocab.size is ignored, since the model of --init"),
        (f"{DATA} --valid valid.de valid.en --set data.holdout=5", "data.holdout is ignored"),
        (f"{DATA} --columns 2 1", "--columns is ignored"),
        (f"{DATA} --set speed.graphs=false", "speed.graphs is ignored"),
        (f"tiny.yaml {DATA}", "these are ignored: data.valid, data.test"),
        (f"{DATA} --set training.replay=3", "training.replay is ignored, since it is for --init"),
        ("demo --encoding cp1252", "data.encoding is ignored"),
        ("demo --langs fr es", "data.langs is ignored"),
        ("demo --set training.rdrop=1", "training.rdrop is ignored"),
    ],
)
def test_what_has_no_effect_is_named(command, warning):
    (found,) = warnings_of(command)
    assert warning in found


def test_a_recipes_shape_is_named_when_init_overrules_it():
    Path("wide.yaml").write_text("model: {width: 64, dropout: 0.2}\nvocab: {shared: yes}")
    (found,) = warnings_of(f"wide.yaml {DATA} --init MODEL")
    assert found.endswith("these are ignored: model.width")


@pytest.mark.parametrize(
    "command", [DATA, "tiny.yaml", f"cpu {DATA} --init MODEL", f"{DATA} --seed 1 --seed 1"]
)
def test_a_command_that_drops_nothing_draws_no_warning(command):
    assert warnings_of(command) == []


def test_a_runs_own_settings_serve_as_a_recipe_without_a_warning():
    Path("again.yaml").write_text(output("train", "tiny.yaml", "--device", "cpu", "--dry-run"))
    assert warnings_of("again.yaml") == []


def test_a_recipe_of_data_alone_gets_the_settings_that_train_gets():
    Path("data.yaml").write_text(
        "description: Ours\ndata: {train: [train.de, train.en], test: [valid.de, valid.en]}"
    )
    by_recipe, by_flags = (
        yaml.safe_load(output("train", *words.split(), "--dry-run"))
        for words in ("data.yaml --device cpu", f"{DATA} --test valid.de valid.en")
    )
    assert by_recipe == by_flags | {"description": "Ours"} and by_recipe["model"]["width"] == 128


def test_a_flag_that_every_corpus_of_the_recipe_overrules_is_named():
    Path("own.yaml").write_text("data: {train: [{files: [train.de, train.en], langs: [de, en]}]}")
    (found,) = warnings_of("own.yaml --device cpu --langs en de")
    assert found.startswith("warning: --langs: data.langs is ignored, since each")
    assert warnings_of("own.yaml --device cpu --langs de en") == []


def test_a_gpus_setting_is_named_where_the_automatic_device_is_the_cpu(monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    (found,) = warnings_of("demo --set speed.shapes=8")
    assert "speed.shapes is ignored" in found
