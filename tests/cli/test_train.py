import os
import re
import subprocess
import sys

import pytest
import torch
import yaml

from nmt.cli.main import main
from nmt.config.recipes import built_in_recipes, read_recipe
from nmt.storage.card import read_card
from nmt.storage.checkpoints import latest_checkpoint
from nmt.storage.run_folder import RunFolder
from tests.training.helpers import Tiny, contents, rows, write_pairs


@pytest.fixture
def tiny(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Tiny.create(tmp_path)


@pytest.mark.slow
def test_the_real_command_learns_the_demo_and_shows_its_translations(tmp_path):
    command = [sys.executable, "-m", "nmt", "train", "demo", "--steps", "200", "--set", "speed.threads=1"]
    environment = os.environ | {"LC_ALL": "C", "PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    assert float(re.search(r"^test BLEU: (.+)$", done.stdout, re.MULTILINE)[1]) > 90
    assert done.stdout.count("translation: ") == 5
    assert "synthetic" in done.stderr
    assert read_card(tmp_path / "runs/demo").langs == ("en", "de")


@pytest.mark.slow
@pytest.mark.parametrize("cell", ["gru", "rnn"])  # the demo's own is the LSTM
def test_each_other_cell_learns_the_demo(tmp_path, cell):
    cells = ["--set", f"model.encoder_cell={cell}", "--set", f"model.decoder_cell={cell}"]
    assert main(["train", "demo", "--out", str(tmp_path), "--steps", "120", *cells]) == 0
    assert rows(tmp_path, "test")[0]["bleu"] > 60


def test_two_files_are_enough_and_name_the_run_after_their_languages(tiny, capsys):
    flags = ["--steps", "2", "--set", "model.width=10", "--set", "search.beam=1"]
    assert main(["train", "--train", "train.de", "train.en", *flags]) == 0
    chosen = next(line for line in capsys.readouterr().err.splitlines() if line.startswith("Chosen for"))
    assert "vocab.size=" in chosen and "model.width" not in chosen and "epochs" not in chosen
    card = read_card("runs/de-en")
    assert (card.langs, card.steps, card.model.width) == (("de", "en"), 2, 10)


def test_a_chosen_setting_never_clashes_with_the_users(tiny):
    flags = ["--set", "model.width=10", "--set", "vocab.shared=false", "--dry-run"]
    assert main(["train", "--train", "train.de", "train.en", *flags]) == 0


def test_flags_reach_their_settings_and_a_dry_run_writes_nothing(tiny, capsys):
    pairs = zip(
        *((tiny.folder / f"train.{side}").read_text("utf-8").splitlines() for side in ("en", "de")),
        strict=True,
    )
    (tiny.folder / "t.tsv").write_text("".join(f"x\t{en}\t{de}\n" for en, de in pairs), encoding="latin-1")
    before = contents(tiny.folder)
    data = ["--train", "t.tsv", "--columns", "3", "2", "--encoding", "latin-1", "--langs", "no", "en"]
    rest = ["--max-time", "2h", "--epochs", "3", "--seed", "7", "--set", "optimizer.learning_rate=1e-3"]
    assert main(["train", "tiny.yaml", *data, *rest, "--dry-run"]) == 0
    output = capsys.readouterr()
    printed = yaml.safe_load(output.out)
    assert "Read 40 pairs" in output.err
    assert (printed["data"]["columns"], printed["data"]["langs"]) == ([3, 2], ["no", "en"])
    assert [printed["training"][key] for key in ("max_time", "epochs", "steps")] == [7200, 3, None]
    assert (printed["seed"], printed["optimizer"]["learning_rate"], printed["data"]["test"]) == (
        7,
        0.001,
        None,
    )
    assert contents(tiny.folder) == before


def test_train_may_be_repeated(tiny):
    more = write_pairs(tiny.folder / "more", 10, seed=4)
    assert tiny.train("--train", "train.de", "train.en", "--train", *more, "--steps", 1) == 0
    corpora = latest_checkpoint(RunFolder(tiny.run)).header.config.data.train
    assert [corpus.files[0] for corpus in corpora] == [str(tiny.folder / "train.de"), more[0]]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "nothing to train on"),
        ("--out new/run", "nothing to train on"),
        ("absent.yaml", "no such file, and no built-in recipe"),
        ("train.de", "a recipe must hold"),
        ("tiny.yaml --train absent.de train.en", "absent.de"),
        ("tiny.yaml --train train.de valid.en", "40 lines"),
        ("tiny.yaml --train empty empty", "empty"),
        ("tiny.yaml --train latin latin", "--encoding"),
        ("--train train.de train.en tiny.yaml", "RECIPE comes first"),
        ("tiny.yaml --train words words --set data.max_length=2", "too long"),
        ("tiny.yaml --set optimizer.learnig_rate=1", "did you mean `optimizer.learning_rate`"),
        ("tiny.yaml --set model.width", "KEY=VALUE"),
        ("tiny.yaml --set data.langs=[de", "--set data.langs: not valid YAML"),
        ("tiny.yaml --set validation.tokenize=14b", "14b"),
        ("tiny.yaml --set vocab.model=absent.model", "absent.model"),
        ("tiny.yaml --steps many", "--steps: training.steps is 'many'"),
        ("tiny.yaml --max-time 3weeks", "--max-time"),
        ("tiny.yaml --columns 0 1", "--columns"),
        ("tiny.yaml --device tpu", "--device"),
        ("tiny.yaml --device cuda:99", "cannot use device"),
        ("tiny.yaml --init .", "is no model"),
        ("tiny.yaml --out empty", "is not a folder"),
        ("tiny.yaml --out empty/run", "cannot write to"),
    ],
)
def test_bad_input_gets_one_message_and_changes_nothing(tiny, capsys, line, message):
    (tiny.folder / "empty").touch()
    # Few words but many pieces: this is found only after the run's folder has been made.
    (tiny.folder / "words").write_text("".join(f"{number**40}\n" for number in range(2, 40)))
    (tiny.folder / "latin").write_bytes(b"ok\ncaf\xe9\n")
    before = contents(tiny.folder)
    assert main(["train", *line.split()]) == 2
    output = capsys.readouterr()
    assert output.out == "" and output.err.count("error: ") == 1
    assert message in output.err.splitlines()[-1]
    assert contents(tiny.folder) == before


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_cuda_without_a_gpu_is_refused(tiny, capsys):
    assert tiny.train("--device", "cuda") == 2
    assert "use --device cpu" in capsys.readouterr().err
    assert not tiny.run.exists()


def test_recipes_are_listed_and_a_printed_one_is_the_same_recipe(tmp_path, capsys):
    assert main(["recipes"]) == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == list(built_in_recipes())
    assert main(["recipes", "demo"]) == 0
    (tmp_path / "mine.yaml").write_text(capsys.readouterr().out, encoding="utf-8")
    assert read_recipe(tmp_path / "mine.yaml").config() == read_recipe(built_in_recipes()["demo"]).config()
    assert main(["recipes", "absent"]) == 2
