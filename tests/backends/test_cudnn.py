import pytest
import torch

from nmt.backends.cudnn import cudnn_scan
from tests.model.test_cells import INPUTS, new_cell


@pytest.mark.parametrize("name", ["lstm", "rnn"])
def test_the_built_in_layer_equals_plain_steps_on_outputs_and_gradients(name, device):
    cell = new_cell(name, norm=False, directions=2).to(device)
    x = torch.randn(4, 3, INPUTS, dtype=torch.float64, device=device, requires_grad=True)
    lengths, results = torch.tensor([4, 1, 2], device=device), []
    for outputs in cell(x, lengths), cudnn_scan(cell, x, lengths):
        results.append([outputs, *torch.autograd.grad(outputs.square().sum(), [x, *cell.parameters()])])
    torch.testing.assert_close(*results)
