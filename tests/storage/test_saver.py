import threading

import pytest
import safetensors.torch
import torch

from nmt.storage import model_folder, saver
from nmt.storage.card import read_card
from nmt.storage.checkpoints import snapshot
from tests.training.helpers import after_update, checkpoint_steps, script_scores


def test_a_snapshot_is_the_file_that_the_library_would_write(device):
    tensors = {
        "b": torch.randn(5, 3, device=device).T,
        "a": torch.arange(3, dtype=torch.uint8),
        "scalar": torch.randn((), device=device, requires_grad=True),
        "totals": torch.randn(4, dtype=torch.float64, device=device),
    }
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    expected, content = (
        safetensors.torch.save(plain, {"record": '{"a":1}'}),
        snapshot(tensors, {"record": '{"a":1}'}),
    )
    tensors["b"].zero_()
    assert bytes(content) == expected


def hold_the_disk(monkeypatch, until_step, error=None):
    """The first checkpoint is not written before that update. Returns the steps of the models written."""
    free, models = threading.Event(), []
    write_checkpoint, write_model = saver.write_checkpoint, model_folder.write_model

    def held(*arguments):
        assert free.wait(30), "training waited for the disk"
        if error:
            raise error
        write_checkpoint(*arguments)

    def noted(weights, vocabulary, card, *rest):
        models.append(card.steps)
        write_model(weights, vocabulary, card, *rest)

    monkeypatch.setattr(saver, "write_checkpoint", held)
    monkeypatch.setattr(saver, "write_model", noted)
    after_update(monkeypatch, until_step, free.set)
    return models


def test_on_a_slow_disk_training_goes_on_and_only_the_newest_model_is_written(tiny, monkeypatch):
    script_scores(monkeypatch, 10.0, 20.0, 30.0, 5.0, 5.0)
    models = hold_the_disk(monkeypatch, until_step=7)
    assert tiny.train("validation.every=2") == 0
    assert (models, read_card(tiny.run).steps, checkpoint_steps(tiny.run)) == ([6], 6, [2, 10])


def test_a_model_is_not_written_after_its_checkpoint_has_failed(tiny, monkeypatch):
    script_scores(monkeypatch, 10.0, 20.0, 30.0, 40.0, 50.0)
    models = hold_the_disk(monkeypatch, until_step=5, error=ZeroDivisionError())
    with pytest.raises(ZeroDivisionError):
        tiny.train("validation.every=2")
    assert not models
