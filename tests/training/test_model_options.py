import math

import pytest
import torch

import nmt
from nmt.config.schema import ModelConfig
from nmt.storage.model_folder import load_model
from tests.training.helpers import assert_same_run, rows, signal_after, steps_of

# Each option differs from its default in at least one row.
OPTIONS = {
    "gru": "model.encoder_cell=gru model.decoder_cell=gru model.bridge=true model.initial_weights=glorot",
    "rnn": "model.encoder_cell=rnn model.decoder_cell=rnn model.bidirectional=false model.word_dropout=0",
    "no norm": "model.encoder_norm=false model.decoder_norm=false model.encoder_layers=2 optimizer.name=adam",
    "dot": "model.attention=dot model.self_attention_layers=1 model.heads=1 model.decoder_layers=3",
    "coverage": "model.coverage=true training.rdrop=2 optimizer.clip_value=0.01",
    "untied": "vocab.shared=false model.tie_embeddings=false vocab.dropout=0.1",
    "plain": "speed.fused=false speed.graphs=false",
}


def test_the_rows_cover_every_model_option():
    named = {word.partition("=")[0] for row in OPTIONS.values() for word in row.split()}
    assert {f"model.{name}" for name in ModelConfig.model_fields} - named == {"model.width", "model.dropout"}


@pytest.mark.parametrize("name", OPTIONS)
def test_each_option_trains_resumes_and_translates(tiny, monkeypatch, device, name):
    words = [
        "--device",
        device.type,
        "--steps",
        6,
        "data.test=null",
        "speed.shapes=2",
        *OPTIONS[name].split(),
    ]
    signal_after(monkeypatch, 3)
    assert tiny.train(*words) == 143
    assert tiny.train(*words) == 0
    assert steps_of(tiny.run, "train") == [2, 4, 6]
    assert all(math.isfinite(row["loss"]) and not row["skipped"] for row in rows(tiny.run, "train"))
    lines = nmt.Translator.load(tiny.run, device=device.type).translate(["eins zwei", ""], beam=2)
    assert [bool(line) for line in lines] == [True, False]
    if device.type == "cpu":
        assert tiny.train(*words, out=tiny.folder / "whole") == 0
        assert_same_run(tiny.run, tiny.folder / "whole")


@pytest.mark.gpu
def test_a_run_moves_from_the_gpu_to_the_cpu_and_back(tiny, monkeypatch):
    words = ["--steps", 120, "model.width=32", "model.dropout=0", "training.log_every=20"]
    for device, updates in (("cuda", 50), ("cpu", 5)):
        signal_after(monkeypatch, updates)
        assert tiny.train("--device", device, *words) == 143
    assert tiny.train("--device", "cuda", *words) == 0
    losses = [row["loss"] for row in rows(tiny.run, "train")]
    assert len(losses) == 6 and max(losses[2:]) < losses[0]
    scores = [
        next(nmt.Translator.load(tiny.run, device=device).score(["eins zwei"], ["one two"])).log_probability
        for device in ("cuda", "cpu")
    ]
    assert scores[0] == pytest.approx(scores[1], abs=0.3)
    assert load_model(tiny.run).card.valid_loss < losses[0]


@pytest.mark.gpu
def test_too_little_gpu_memory_shows_before_the_first_update(tiny, capsys):
    torch.cuda.empty_cache()
    room = torch.cuda.memory_reserved() + (256 << 20)
    torch.cuda.set_per_process_memory_fraction(room / torch.cuda.get_device_properties(0).total_memory)
    try:
        status = tiny.train("--device", "cuda", "model.width=1024", "training.batch_tokens=1000000")
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert status == 1
    assert "out of GPU memory. Lower training.batch_tokens" in capsys.readouterr().err
    assert not (tiny.run / "metrics.jsonl").exists()


@pytest.mark.gpu
def test_a_sweep_in_one_process_does_not_pile_up_gpu_memory(tiny):
    held = []
    for run in range(3):
        assert tiny.train("--device", "cuda", "model.width=1024", out=tiny.folder / f"run{run}") == 0
        held.append(torch.cuda.memory_allocated())
    weights = 4 * rows(tiny.folder / "run0", "start")[0]["parameters"]
    assert held[2] - held[0] < 2 * weights  # one leaked run would hold six times the weights
