import math

import pytest
import torch

from nmt.model.attention import Memory
from nmt.model.loss import Objective
from nmt.model.positions import sinusoids
from nmt.text.special import BOS
from tests.model.helpers import FAMILY, new_network, sentences

family = pytest.mark.parametrize("settings", FAMILY.values(), ids=FAMILY)


def test_positions_follow_their_formula_at_any_length():
    table = sinusoids(torch.tensor([0, 3, 5000], dtype=torch.float64), 10)
    for row, position in zip(table.tolist(), [0, 3, 5000], strict=True):
        angles = [position / 10_000 ** (i / 4) for i in range(5)]
        assert row == pytest.approx([*map(math.sin, angles), *map(math.cos, angles)], abs=1e-9)


@family
def test_stepping_with_shared_memory_equals_teacher_forcing(settings):
    network, beam = new_network(**settings).eval(), 2
    source, target = sentences([5, 2]), sentences([4] * 4, seed=1)
    expected = network(source.repeat_interleave(beam, 1), target)
    memory = network.encode(source)
    state, previous = network.decoder.start(memory, beam), torch.full((4,), BOS)
    for position, wanted in enumerate(expected):
        states, state, attention = network.step(previous, position, state, memory)
        torch.testing.assert_close(states, wanted)
        torch.testing.assert_close(attention.sum(1), torch.ones(4))
        assert not attention[2:, 2:].any()
        previous = target[position]


@family
def test_padding_and_batching_change_nothing(settings):
    network = new_network(**settings).eval()
    source, target = sentences([7, 3, 0], size=9), sentences([2, 4, 0], size=6, seed=1)
    alone = network(source[:3, 1:2], target[:4, 1:2])
    torch.testing.assert_close(network(source, target)[:4, 1:2], alone)


@family
def test_a_batch_of_padding_has_zero_loss_and_gradient(settings):
    network, padding = new_network(**settings), sentences([0, 0], size=3)
    assert network.backpropagate(padding, padding, Objective(0.1, 1.0)) == 0
    assert not any(weight.grad.any() for weight in network.parameters())


@pytest.mark.parametrize("kind", ["additive", "dot"])
def test_attention_with_coverage_follows_its_formula(kind):
    attention = new_network(attention=kind, coverage=True, heads=2).decoder.attention
    keys, values, h, coverage = (
        torch.randn(4, 1, 12),
        torch.randn(4, 1, 12),
        torch.randn(1, 12),
        torch.rand(4, 1, 2),
    )
    attended, _ = attention(h, Memory(keys, values, torch.tensor([3]), None), coverage)
    for head, part in enumerate([slice(0, 6), slice(6, 12)]):
        query = (attention.query_weight @ h[0])[part]
        moved = [keys[s, 0, part] + coverage[s, 0, head] * attention.coverage[head] for s in range(3)]
        scores = [
            query @ k / 6**0.5 if kind == "dot" else attention.vector[head] @ (k + query).tanh()
            for k in moved
        ]
        weights = torch.stack(scores).softmax(0)
        torch.testing.assert_close(attended.context[0, part], weights @ values[:3, 0, part])
        torch.testing.assert_close(attended.coverage[:3, 0, head], coverage[:3, 0, head] + weights)


def test_rdrop_is_half_the_papers_loss():
    torch.manual_seed(0)
    logits, gold = torch.randn(4, 6), torch.tensor([5, 5, 0, 0])
    p, q = (torch.distributions.Categorical(logits=row) for row in logits[:2])
    divergence = torch.distributions.kl_divergence(p, q) + torch.distributions.kl_divergence(q, p)
    paper = -p.log_prob(gold[0]) - q.log_prob(gold[0]) + 3.0 / 2 * divergence
    torch.testing.assert_close(Objective(0.0, 3.0).loss(logits, gold), paper / 2)


@pytest.mark.parametrize(
    ("tied", "target_pieces", "rows"), [(True, None, [23]), (True, 31, [23, 31]), (False, None, [23, 23, 23])]
)
def test_a_tied_matrix_is_stored_once(tied, target_pieces, rows):
    weights = new_network(23, target_pieces, tie_embeddings=tied).weights()
    assert [len(weight) for weight in weights.values() if len(weight) in (23, 31)] == rows
