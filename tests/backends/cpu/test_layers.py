from functools import partial

import pytest
import torch

from nmt.backends.cpu.layers import drop_out, normalise
from nmt.model.layers import Dropout, LayerNorm

DTYPES = [torch.float32, torch.bfloat16, torch.float64]  # changed code may bring the last


def output_and_gradients(function, x, *weights):
    torch.manual_seed(1)
    y = function(x)
    return y, *torch.autograd.grad(
        y, (x, *weights), torch.randn(y.shape[::-1], dtype=y.dtype).permute(2, 1, 0)
    )


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("width", [3, 16, 37])
def test_layer_norm_equals_plain(library, three_threads, dtype, width):
    torch.manual_seed(0)
    norm, x = LayerNorm(width), (torch.randn(5, 2, width) + 9).to(dtype).transpose(0, 1).requires_grad_()
    norm.load_state_dict({"gain": torch.randn(width), "bias": torch.randn(width)})
    expected, actual = (
        output_and_gradients(f, x, norm.gain, norm.bias) for f in (norm, partial(normalise, library, norm))
    )
    torch.testing.assert_close(actual, expected, atol=1e-4, rtol=0.01 if dtype == torch.bfloat16 else 1e-4)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_dropout_is_the_same_with_the_library_and_without(library, three_threads, dtype):
    x = torch.randn(3, 5, 37, dtype=dtype).transpose(0, 1).requires_grad_()
    expected, actual = (output_and_gradients(partial(drop_out, c, Dropout(0.3)), x) for c in (None, library))
    torch.testing.assert_close(actual, expected)


def test_dropout_drops_its_share_independently_and_keeps_the_mean(library):
    torch.manual_seed(0)
    dropped = drop_out(library, Dropout(0.3), torch.ones(401, 499)).flatten()
    assert dropped.unique().tolist() == pytest.approx([0, 1 / 0.7])
    assert dropped.mean().item() == pytest.approx(1, abs=0.01)
    assert (dropped[1:] * dropped[:-1]).mean().item() == pytest.approx(1, abs=0.02)
