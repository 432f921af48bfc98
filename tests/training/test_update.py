import copy

import pytest
import torch

from nmt.config.schema import Config
from nmt.data.batches import Batch, Position
from nmt.data.shapes import Shape
from nmt.training.update import Updater
from tests.model.helpers import FAMILY, new_network, relative_error, sentences


def new_batch(source_lengths, target_lengths, number=1):
    source, target = sentences(source_lengths, seed=number), sentences(target_lengths, seed=number + 100)
    return Batch(source.numpy(), target.numpy(), sum(target_lengths), Position(batches=number))


def trained(network, updates, device, **settings):
    shapes = list({Shape(len(b.source), *b.target.shape) for batches in updates for b in batches})
    updater = Updater(copy.deepcopy(network), Config(**settings), device, shapes)
    for batches in updates:
        updater.update(batches, 1e-3)
    return updater


def squares(updater):
    return torch.cat(
        [value.flatten() for name, value in updater.state().items() if name.startswith("square/")]
    )


def test_targets_of_one_and_nine_tokens_give_one_update_however_they_are_batched(device):
    network, both = new_network(), new_batch([3, 5], [1, 9])
    short = both._replace(source=both.source[:3, :1], target=both.target[:1, :1])
    long = both._replace(source=both.source[:, 1:], target=both.target[:, 1:])
    common = {"speed": {"precision": "fp32"}, "optimizer": {"clip_norm": None}}
    whole = trained(network, [[both]], device, training={"batch_tokens": 32}, **common)
    parts = trained(
        network, [[short, long]], device, training={"batch_tokens": 16, "accumulation": 2}, **common
    )
    assert relative_error(squares(parts), squares(whole)) < 1e-4
    assert parts.totals() == pytest.approx(whole.totals(), rel=1e-4)


def test_dropout_depends_only_on_the_seed_and_the_batchs_number(device):
    network, batch = new_network(dropout=0.3, word_dropout=0.2), new_batch([4, 5], [6, 3])
    later = batch._replace(position=Position(batches=2))
    cases = [(batch, 1), (batch, 1), (later, 1), (batch, 2)]
    first, again, *others = (trained(network, [[b]], device, seed=seed).totals().loss for b, seed in cases)
    assert first == again and first not in others


def test_a_loaded_state_gives_the_same_next_update_in_bf16(device):
    network, updates = new_network(), [[new_batch([4, 5], [6, 3], number)] for number in (1, 2)]
    settings = {"speed": {"precision": "bf16"}}
    resumed = trained(new_network(seed=5), updates[:1], device, **settings)
    resumed.optimizer.load_state(trained(network, updates[:1], device, **settings).state())
    resumed.update(updates[1], 1e-3)
    assert resumed.totals() == pytest.approx(trained(network, updates, device, **settings).totals(), rel=1e-3)


@pytest.mark.gpu
@pytest.mark.parametrize("name", [*FAMILY, "cudnn"])
def test_replayed_graphs_equal_eager_updates(name, device):
    settings = FAMILY.get(name, {"encoder_cell": "rnn", "decoder_cell": "rnn", "encoder_norm": False})
    network = new_network(**settings | {"width": 64, "dropout": 0.2})
    lengths = [([4, 5, 0], [6, 3, 0]), ([9, 2], [1, 7]), ([1] * 17, [1] * 17)] * 2
    updates = [[new_batch(*pair, number)] for number, pair in enumerate(lengths)]
    eager, replayed = (
        trained(network, updates, device, speed={"graphs": graphs}) for graphs in (False, True)
    )
    assert replayed.totals() == pytest.approx(eager.totals(), rel=5e-3)
    assert relative_error(squares(replayed), squares(eager)) < 0.03
