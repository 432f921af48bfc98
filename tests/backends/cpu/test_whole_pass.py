"""The whole pass against the plain network, which is given the same dropout masks."""

import copy
import itertools

import numpy as np
import pytest
import torch

from nmt.backends.cpu.weights import NativeWeights, multiplies_bf16
from nmt.backends.cpu.whole_pass import WholePass, suits
from nmt.backends.native.library import load_library
from nmt.config.schema import OptimizerConfig
from nmt.model.loss import Objective
from nmt.training.optimizer import Optimizer
from tests.model.helpers import NO_NORM, new_network, relative_error, sentences

DROPPING = {"dropout": 0.3, "word_dropout": 0.2}
CASES = {
    "small": {"encoder_layers": 1, "decoder_layers": 1},
    "deep": {"encoder_layers": 3, "decoder_layers": 3, "width": 34} | DROPPING,
    "dot, no norm": NO_NORM | {"attention": "dot", "heads": 3, "width": 42} | DROPPING,
    "one direction, untied": {"bidirectional": False, "tie_embeddings": False, "target_pieces": 77},
}


@pytest.fixture(autouse=True)
def _threads(monkeypatch):
    monkeypatch.setattr("nmt.backends.cpu.whole_pass.TOKENS_A_PART", 1)
    yield
    torch.set_num_threads(1)


def batch(rows, network, seed=0):
    rng, pieces = np.random.default_rng(seed), len(network.output_table)
    source = sentences(rng.integers(1, 12, rows).tolist(), size=13, seed=seed)
    return source, sentences(rng.integers(1, 10, rows).tolist(), min(pieces, 23), seed=seed + 1)


def results_of(network, loss):
    return {"loss": loss} | {name: weight.grad.clone() for name, weight in network.named_parameters()}


def whole(library, network, batches, objective, threads=1, dtype=torch.float32):
    torch.set_num_threads(threads)
    network = copy.deepcopy(network)
    optimizer = Optimizer(network, OptimizerConfig(), 1)
    shadow = None if dtype == torch.float32 else optimizer.weights.to(dtype)
    passes, loss = WholePass(library, network, optimizer, shadow), 0
    for number, (source, target) in enumerate(batches):
        torch.manual_seed(number)
        loss += passes.backpropagate(source, target, objective)
    return results_of(network, loss)


def mixed(x):
    for shift, factor in ((16, 0x21F0AAAD), (15, 0x735A2D97), (15, 1)):
        x = ((x ^ x >> shift) * factor) & 0xFFFFFFFF
    return x


def kept(seed, site, shape, chance):
    """(T, B, size), as `pass_layers.c` draws it."""
    step, row, column = np.indices(shape, dtype=np.uint64)
    key = np.full(shape, seed, np.uint64)
    for part in (site, row, step):
        key = mixed((key + part + 1) & 0xFFFFFFFF)
    return torch.from_numpy(mixed((column * 0x9E3779B9 + key) & 0xFFFFFFFF) >> 8 >= int(chance * 2**24))


def plain(network, batches, objective):
    network, loss, config = copy.deepcopy(network), 0, network.config

    def dropping(sites):
        return lambda x: x * kept(seed, next(sites), x.shape, config.dropout) / (1 - config.dropout)

    def embedding(own, site):
        drop = dropping(itertools.repeat(site + 1))
        return lambda ids: drop(
            own.embed(ids, 0, kept(seed, site, (*ids.shape, 1), config.word_dropout)[..., 0])
        )

    for own, site in ((network.source_embedding, 0), (network.target_embedding, 2)):
        own.forward = embedding(own, site)
    for number, layer in enumerate(network.encoder.layers):
        layer.dropout.forward = dropping(itertools.repeat(5 + number))
    network.decoder.dropout.forward = dropping(itertools.cycle([*range(70, 69 + config.decoder_layers), 4]))
    for number, (source, target) in enumerate(batches):
        torch.manual_seed(number)
        seed = int(torch.randint(2**32, ()))
        order = torch.argsort(-(source != 0).sum(0) - (target != 0).sum(0), stable=True)
        loss += network.backpropagate(source[:, order], target[:, order], objective)
    return results_of(network, loss)


def assert_close(actual, expected, tolerance):
    errors = {name: relative_error(actual[name], expected[name]) for name in expected}
    assert {name: error for name, error in errors.items() if not error < tolerance} == {}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize(("threads", "rdrop"), [(1, 0), (3, 2.5)])
def test_the_loss_and_every_gradient_are_the_plain_ones(library, case, threads, rdrop):
    network, objective = new_network(**CASES[case]), Objective(0.1, rdrop)
    batches = [batch(rows, network, seed=rows) for rows in (2, 17, 1)]
    assert_close(
        whole(library, network, batches, objective, threads), plain(network, batches, objective), 2e-4
    )


@pytest.mark.parametrize("case", CASES)
def test_bf16_is_within_its_rounding(library, case):
    if not multiplies_bf16(library):
        pytest.skip("this processor lacks the instruction")
    network, objective = new_network(**CASES[case]), Objective(0.1)
    batches = [batch(21, network)]
    found = whole(library, network, batches, objective, 2, torch.bfloat16)
    expected = plain(network, batches, objective)
    # A scale's gradient is one sum, whose terms nearly cancel.
    assert_close(found, {name: each for name, each in expected.items() if "position_scale" not in name}, 0.06)


@pytest.mark.parametrize("rdrop", [0, 1])
def test_logits_go_in_chunks(rdrop):
    network, objective = new_network(pieces=40_000, encoder_layers=1), Objective(0.1, rdrop)
    batches = [batch(25, network)]  # a chunk has 54 rows
    assert_close(whole(load_library(), network, batches, objective), plain(network, batches, objective), 2e-4)


def test_it_repeats_to_the_bit_and_has_the_same_masks_for_any_number_of_threads():
    network, library = new_network(**DROPPING), load_library()
    batches = [batch(19, network)]
    one, two, again = (whole(library, network, batches, Objective(), threads) for threads in (1, 2, 2))
    torch.testing.assert_close(two, again, rtol=0, atol=0)
    assert_close(one, two, 1e-5)


def test_dropout_keeps_its_share_and_no_two_places_share_a_mask():
    masks = kept(7, 1, (30, 40, 128), 0.2).flatten(0, 1).float()
    assert masks.mean() == pytest.approx(0.8, abs=0.005) and len(masks.unique(dim=0)) == len(masks)
    assert torch.corrcoef(masks.T).triu(1).abs().max() < 0.15


def test_empty_rows_add_nothing_and_a_wrong_id_never_reaches_c():
    network, library = new_network(), load_library()
    padded, bare = (sentences([4, 0, 2]), sentences([3, 0, 5])), (sentences([0] * 2, size=1),) * 2
    real = [(padded[0][:, ::2], padded[1][:, ::2])]
    assert_close(
        whole(library, network, [padded, bare], Objective()), plain(network, real, Objective()), 2e-4
    )
    with pytest.raises(ValueError, match="target must be from 0 to 22"):
        whole(library, network, [(padded[0], padded[1] + 23)], Objective())


@pytest.mark.parametrize(
    "settings", [{"bridge": True}, {"coverage": True}, {"self_attention_layers": 1}, {"decoder_cell": "gru"}]
)
def test_what_it_lacks_is_left_to_the_layers(settings):
    weights = NativeWeights(torch.float32, load_library(), own_matmul=True)
    assert suits(new_network(), weights) and not suits(new_network(**settings), weights)
