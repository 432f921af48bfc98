import functools
import io
import json
import shutil
import signal
import threading
from pathlib import Path

import pytest
import sentencepiece
import torch

from nmt.config.schema import ModelConfig
from nmt.errors import UsageError
from nmt.storage import model_folder
from nmt.storage.card import ModelCard, read_card
from nmt.storage.model_folder import TrainedModel, load_model, new_network
from nmt.text.subwords import Subwords, Vocabulary
from tests.model.helpers import save_model

FILES = ["model.json", "model.safetensors", "subwords.model"]


@functools.cache
def subword_model(text):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([text]), model_writer=model, model_type="char", minloglevel=2
    )
    return model.getvalue()


def model_of(steps, shared=True, text="one two three"):
    source = Subwords(subword_model(text), ["<bt>"])
    vocabulary = Vocabulary(source, source if shared else Subwords(subword_model("eins zwei")))
    card = ModelCard(model=ModelConfig(width=8), langs=("en", "de"), longest=9, steps=steps)
    torch.manual_seed(steps)
    return TrainedModel(new_network(card, vocabulary), vocabulary, card)


def assert_is(loaded, model):
    torch.testing.assert_close(loaded.network.weights(), model.network.weights(), rtol=0, atol=0)
    assert [side.model_proto for side in loaded.vocabulary] == [side.model_proto for side in model.vocabulary]
    assert loaded.card.steps == model.card.steps


@pytest.fixture
def folder(tmp_path):
    save_model(model_of(1), tmp_path / "best")
    return tmp_path / "best"


@pytest.mark.parametrize("step", ["write_card", "settle"])
def test_a_signal_waits_until_the_model_is_replaced(folder, monkeypatch, request, step):
    before, real = signal.signal(signal.SIGTERM, signal.default_int_handler), getattr(model_folder, step)
    request.addfinalizer(lambda: signal.signal(signal.SIGTERM, before))
    monkeypatch.setattr(
        model_folder, step, lambda *given: signal.raise_signal(signal.SIGTERM) or real(*given)
    )
    with pytest.raises(KeyboardInterrupt):
        save_model(model_of(2), folder)
    assert sorted(path.name for path in folder.iterdir()) == FILES
    assert_is(load_model(folder), model_of(2))


@pytest.mark.parametrize("shared", [True, False])
def test_a_model_loads_after_its_folder_has_moved(tmp_path, shared):
    model = model_of(1, shared)
    save_model(model, tmp_path / "here")
    loaded = load_model(shutil.move(tmp_path / "here", tmp_path / "a, b ü"))
    assert_is(loaded, model)
    assert (loaded.vocabulary.shared, loaded.vocabulary.source.tags) == (shared, ("<bt>",))
    assert not loaded.network.training


def test_a_run_folder_means_its_best_model(folder):
    assert_is(load_model(folder.parent), model_of(1))


def test_a_swapped_subword_model_is_refused(folder):
    (folder / "subwords.model").write_bytes(subword_model("four five six"))
    with pytest.raises(UsageError, match="subwords.model is damaged or is another model's"):
        load_model(folder)


def test_a_flipped_bit_in_the_weights_is_refused(folder):
    content = bytearray((folder / "model.safetensors").read_bytes())
    content[-3] ^= 1
    (folder / "model.safetensors").write_bytes(content)
    with pytest.raises(UsageError, match="model.safetensors is damaged"):
        load_model(folder)


@pytest.mark.parametrize("name", FILES)
def test_a_missing_file_is_named(folder, name):
    (folder / name).unlink()
    with pytest.raises(UsageError, match=name):
        load_model(folder)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2, "novelty": 1}, "format version 2, and this nmt reads up to version 1"),
        ({"format_version": None}, "was not written by nmt"),
        ({"longest": "many"}, "is damaged: longest"),
        ({"special_ids": {"pad": 1}}, "is damaged: special_ids"),
        ({"checksums": {"../outside": "0" * 64}}, "is damaged: checksums"),
        ({"model": {"width": 16}}, "weights do not fit"),
    ],
)
def test_a_wrong_card_is_refused(folder, change, message):
    card = folder / "model.json"
    card.write_text(json.dumps(json.loads(card.read_text()) | change))
    with pytest.raises(UsageError, match=message):
        load_model(folder)


def test_what_is_no_model_is_told_apart(tmp_path):
    (tmp_path / "young/checkpoints").mkdir(parents=True)
    (tmp_path / "file").touch()
    cases = {"absent": "no such model", "file": "is a file", "young": "no model yet", ".": "is no model"}
    for name, message in cases.items():
        with pytest.raises(UsageError, match=message):
            read_card(tmp_path / name)


def test_the_folder_holds_one_whole_model_at_every_step_of_a_replacement(folder, tmp_path, monkeypatch):
    models = {1: model_of(1), 2: model_of(2, text="four five six"), 3: model_of(3)}
    crashes, replace = [], Path.replace

    def copy_then_replace(self, target):
        crashes.append(shutil.copytree(folder, tmp_path / f"crash{len(crashes)}"))
        return replace(self, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", copy_then_replace)
        save_model(models[2], folder)
    found = [load_model(crash) for crash in crashes]
    assert [model.card.steps for model in found] == [1, 1, 1, 2, 2]
    for crash, loaded in zip(crashes, found, strict=True):
        assert_is(loaded, models[loaded.card.steps])
        save_model(models[3], crash)
        assert_is(load_model(crash), models[3])
        assert sorted(path.name for path in crash.iterdir()) == FILES


def test_a_model_loads_while_it_is_being_replaced(folder):
    models = {steps: model_of(steps) for steps in range(1, 40)}
    writer = threading.Thread(target=lambda: [save_model(model, folder) for model in models.values()])
    writer.start()
    while writer.is_alive():
        loaded = load_model(folder)
        assert_is(loaded, models[loaded.card.steps])
    assert_is(load_model(folder), models[39])
