"""Each cell against its formula, worked in NumPy, and against torch.nn where that has the same cell."""

import numpy as np
import pytest
import torch
from torch import nn

from nmt.config.schema import ModelConfig
from nmt.model.cells import CELLS

WIDTH, INPUTS = 8, 5


def new_cell(name, norm, **options):
    torch.manual_seed(0)
    cell = CELLS[name](ModelConfig(width=WIDTH), INPUTS, norm=norm, **options).double()
    with torch.no_grad():
        for weight in cell.parameters():
            weight += 0.2 * torch.randn_like(weight)
    return cell


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def normed(z, w, name):
    if f"{name}.gain" in w:
        z = (z - z.mean()) / np.sqrt(z.var() + 1e-5) * w[f"{name}.gain"]
    return z + w.get(f"{name}.bias", 0)


def lstm_formula(w, x, h, c):
    z = np.hstack([w["input_weight"], w["recurrent_weight"]]) @ np.hstack([x, h])
    i, f, o, u = np.split(normed(z, w, "gate_norm"), 4)
    c = sigmoid(f) * c + sigmoid(i) * np.tanh(u)
    return sigmoid(o) * np.tanh(normed(c, w, "carry_norm")), c


def gru_formula(w, x, h, c):
    gates, candidate = np.split(w["input_weight"], [2 * WIDTH])
    r, u = np.split(
        sigmoid(normed(np.hstack([gates, w["gate_weight"]]) @ np.hstack([x, h]), w, "gate_norm")), 2
    )
    z = np.hstack([candidate, w["candidate_weight"]]) @ np.hstack([x, r * h])
    return u * h + (1 - u) * np.tanh(normed(z, w, "candidate_norm")), c


def rnn_formula(w, x, h, c):
    return np.tanh(normed(w["input_weight"] @ x + w["recurrent_weight"] @ h, w, "gate_norm")), c


@pytest.mark.parametrize("norm", [True, False])
@pytest.mark.parametrize(
    ("name", "formula"), [("lstm", lstm_formula), ("gru", gru_formula), ("rnn", rnn_formula)]
)
def test_cell_follows_its_formula_in_both_directions(name, formula, norm):
    cell, x = new_cell(name, norm, directions=2), torch.randn(5, 1, INPUTS, dtype=torch.float64)
    actual = cell(x, torch.tensor([4]))[:, 0].detach().numpy().reshape(5, 2, WIDTH)
    for direction, times in enumerate([range(4), reversed(range(4))]):
        weights = {key: weight[direction].detach().numpy() for key, weight in cell.named_parameters()}
        h = c = np.zeros(WIDTH)
        for time in times:
            h, c = formula(weights, x[time, 0].numpy(), h, c)
            np.testing.assert_allclose(actual[time, direction], h, atol=1e-12)


@pytest.mark.parametrize("norm", [True, False])
@pytest.mark.parametrize("name", CELLS)
def test_cell_passes_gradcheck(name, norm):
    cell = new_cell(name, norm)
    names, weights = zip(*cell.named_parameters(), strict=True)
    x = torch.randn(3, 2, INPUTS, dtype=torch.float64, requires_grad=True)
    initial = torch.randn(2, WIDTH, dtype=torch.float64, requires_grad=True)

    def run(x, initial, *weights):
        return torch.func.functional_call(cell, dict(zip(names, weights, strict=True)), (x, None, initial))

    assert torch.autograd.gradcheck(run, (x, initial, *weights), fast_mode=True)


@pytest.mark.parametrize(("name", "layer", "order"), [("lstm", nn.LSTM, [0, 1, 3, 2]), ("rnn", nn.RNN, [0])])
def test_cell_without_norm_equals_torch_nn(name, layer, order):
    cell, theirs = new_cell(name, norm=False), layer(INPUTS, WIDTH).double()
    ours = {
        "weight_ih_l0": cell.input_weight,
        "weight_hh_l0": cell.recurrent_weight,
        "bias_ih_l0": cell.gate_norm.bias,
    }
    state = {key: weight[0].unflatten(0, (-1, WIDTH))[order].flatten(0, 1) for key, weight in ours.items()}
    theirs.load_state_dict(state | {"bias_hh_l0": torch.zeros(len(order) * WIDTH)})
    x = torch.randn(6, 3, INPUTS, dtype=torch.float64)
    torch.testing.assert_close(cell(x), theirs(x)[0])


def test_only_the_forget_gate_starts_with_a_bias():
    bias = CELLS["lstm"](ModelConfig(width=WIDTH), INPUTS, norm=True).gate_norm.bias
    assert bias.view(4, WIDTH).tolist() == [[value] * WIDTH for value in (0, 1, 0, 0)]


@pytest.mark.parametrize(("kind", "variance"), [("scaled_normal", 1 / 300), ("glorot", 2 / (300 + 800))])
def test_initial_weights_have_the_stated_variance(kind, variance):
    torch.manual_seed(0)
    cell = CELLS["lstm"](ModelConfig(width=200, initial_weights=kind), 100, norm=True)
    for weight in cell.input_weight, cell.recurrent_weight:
        assert weight.var().item() == pytest.approx(variance, rel=0.03)
