"""The model that one reads is the model that runs: in training, validation and translation."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest
import torch

import nmt
from nmt.model.attention import Attention
from nmt.model.cells import CELLS, LstmCell
from nmt.model.decoder import Decoder
from nmt.model.loss import Objective
from nmt.training.optimizer import Optimizer
from tests.training.helpers import Tiny, exit_status, final_tensors, start_process

CHECKOUT = Path(__file__).parents[1]
SETTINGS = ["model.dropout=0", "model.word_dropout=0", "model.decoder_layers=2", "speed.precision=fp32"]
EDITS = {
    "LstmCell": ("model/cells/lstm.py", "i.sigmoid() * u.tanh()", "i.sigmoid() * u.tanh().clamp(-0.5, 0.5)"),
    "Attention": ("model/attention.py", "(keys + query).tanh()", "(keys + query).relu()"),
    "Decoder": ("model/decoder.py", "x = add_to_state(x, outputs)", "x = add_to_state(x, 2 * outputs)"),
    "Objective": ("model/loss.py", "label_smoothing=self.smoothing", "label_smoothing=5 * self.smoothing"),
    "Optimizer": ("training/optimizer.py", "finite * self.rate, value=-1", "finite * self.rate, value=-2"),
    "Embedding": ("model/positions.py", "[angles.sin(), angles.cos()]", "[angles.cos(), angles.sin()]"),
}


class MyCell(LstmCell):
    def step(self, z, state, context=None):
        return super().step(z.flip(-1), state, context)


class MyAttention(Attention):
    def score(self, query, keys):
        return 5 * super().score(query, keys)


class MyDecoder(Decoder):
    def decode(self, embedded, state, memory):
        return super().decode(embedded.tanh(), state, memory)


class MyObjective(Objective):
    def loss(self, logits, gold):
        return super().loss(2 * logits, gold)


class MyOptimizer(Optimizer):
    def apply(self, norm):
        self.gradient.sign_()
        super().apply(norm)


SUBCLASSES = {
    MyCell: lambda patch: patch.setitem(CELLS, "lstm", MyCell),
    MyAttention: lambda patch: patch.setattr("nmt.model.decoder.Attention", MyAttention),
    MyDecoder: lambda patch: patch.setattr("nmt.model.network.Decoder", MyDecoder),
    MyObjective: lambda patch: patch.setattr("nmt.training.update.Objective", MyObjective),
    MyOptimizer: lambda patch: patch.setattr("nmt.training.update.Optimizer", MyOptimizer),
}


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    tiny = Tiny.create(tmp_path_factory.mktemp("stock"))
    assert tiny.train(*SETTINGS) == 0
    return tiny.run


def train_and_score(tiny):
    """With whichever nmt is imported now: trains fast and plain, and notes search scores and forced ones."""
    import nmt
    from nmt.cli.main import main
    from nmt.search.forcing import score_pairs
    from nmt.storage.model_folder import load_model

    assert main(tiny.command(*SETTINGS)) == 0
    assert main(tiny.command(*SETTINGS, "speed.fused=false", out=tiny.folder / "plain")) == 0
    model, translator, sources = load_model(tiny.run), nmt.Translator.load(tiny.run), ["eins zwei", "vier"]
    subwords = model.vocabulary.target
    ids = {subwords.piece(id): id for id in range(len(subwords))}
    searched, pairs = [], []
    for found in translator.search(sources, n_best=3):
        searched += [sum(each.log_probabilities) for each in found]
        pairs += [[[ids[p] for p in side[:-1]] for side in (t.source_pieces, t.pieces)] for t in found]
    given = [(source, "one two") for source in sources]
    searched += [score.log_probability for score in translator.score(*zip(*given, strict=True))]
    pairs += [subwords.encode(pair) for pair in given]
    with torch.no_grad():
        forced = [score.log_probability for score in score_pairs([model.network], pairs, 1)]
    (tiny.folder / "scores.json").write_text(json.dumps([searched, forced]))


def train_and_score_with(checkout, tiny):
    for name in [name for name in sys.modules if name.partition(".")[0] == "nmt"]:
        del sys.modules[name]
    sys.path.insert(0, str(checkout))
    train_and_score(tiny)


def distance(run, other):
    ours, theirs = final_tensors(run), final_tensors(other)
    return max((ours[name] - theirs[name]).abs().max().item() for name in ours if name.startswith("weights/"))


def assert_the_change_ran(tiny, stock, name):
    assert distance(tiny.run, stock) > 0.01
    assert distance(tiny.run, tiny.folder / "plain") < 0.001
    searched, forced = json.loads((tiny.folder / "scores.json").read_text())
    assert searched == pytest.approx(forced, abs=1e-3)
    (choice,) = [line for line in (tiny.run / "train.log").read_text().splitlines() if "Training on" in line]
    assert "native kernels" in choice and f"plain PyTorch for {name} (" in choice


@pytest.mark.parametrize(
    "name", ["LstmCell", *(pytest.param(name, marks=pytest.mark.slow) for name in [*EDITS][1:])]
)
def test_an_edit_to_the_source_changes_training_and_search_alike(tiny, stock, name):
    checkout, (file, old, new) = tiny.folder / "checkout", EDITS[name]
    for folder in ("nmt", "configs"):
        shutil.copytree(CHECKOUT / folder, checkout / folder)
    source = checkout / "nmt" / file
    assert source.read_bytes().count(old.encode()) == 1
    source.write_bytes(source.read_bytes().replace(old.encode(), new.encode()))
    assert exit_status(start_process(train_and_score_with, checkout, tiny)) == 0
    assert_the_change_ran(tiny, stock, name)
    assert f"(nmt/{file} is edited)" in (tiny.run / "train.log").read_text()


@pytest.mark.parametrize("subclass", SUBCLASSES, ids=lambda subclass: subclass.__name__)
def test_a_subclass_changes_training_and_search_alike(tiny, stock, monkeypatch, subclass):
    SUBCLASSES[subclass](monkeypatch)
    train_and_score(tiny)
    assert_the_change_ran(tiny, stock, subclass.__name__)


def test_the_fast_mode_also_runs_the_changed_code(tiny, monkeypatch, caplog):
    assert tiny.train(*SETTINGS) == 0
    before = next(nmt.Translator.load(tiny.run, fast=True).search(["eins zwei"]))[0].score
    SUBCLASSES[MyDecoder](monkeypatch)
    with caplog.at_level("INFO"):
        fast, exact = (
            next(nmt.Translator.load(tiny.run, fast=fast).search(["eins zwei"]))[0].score
            for fast in (True, False)
        )
    assert abs(fast - exact) < abs(fast - before) / 3
    assert "the search steps the plain decoder" in caplog.text


@pytest.mark.slow
def test_the_worked_example_runs_as_its_page_says(tmp_path, monkeypatch, capsys):
    page = (CHECKOUT / "docs/architecture.md").read_text(encoding="utf-8")
    (example,), (logged,) = (re.findall(rf"```{kind}\n(.*?)\n```", page, re.S) for kind in ("python", "text"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(CELLS, "lstm", LstmCell)  # so that it is put back
    exec(example, {"__name__": "__main__"})
    assert logged.partition("fp32, ")[2] in (tmp_path / "runs/coupled/train.log").read_text()
    assert "Hund" in capsys.readouterr().out
