import pytest
import torch

from nmt.backends.cpu.accelerator import NativeAccelerator
from nmt.backends.cpu.kernels import Arguments
from nmt.backends.native.library import load_library
from tests.backends.helpers import install
from tests.model.helpers import new_network, sentences


@pytest.mark.parametrize(
    "x",
    [
        None,
        torch.zeros(5),
        torch.zeros(2, 3),
        torch.zeros(6).bfloat16(),
        torch.zeros(12)[::2],
        torch.zeros(6, device="meta"),
    ],
)
def test_a_tensor_that_is_not_as_c_declares_it_is_refused(x):
    right = {"parts": 1, "size": 6, "draws": torch.zeros(6, dtype=torch.int16), "y": torch.zeros(6)}
    Arguments(load_library(), "Dropout", **right, x=torch.zeros(6))
    with pytest.raises(ValueError, match="x must be"):
        Arguments(load_library(), "Dropout", **right, **{} if x is None else {"x": x})


def test_an_argument_that_c_lacks_is_refused():
    with pytest.raises(AttributeError, match="length"):
        Arguments(load_library(), "Dropout", length=6)


@pytest.mark.parametrize("length", [0, 4])
def test_a_length_outside_the_source_is_refused(length):
    network = new_network()
    install(network, NativeAccelerator, torch.float32)
    memory = network.encode(sentences([3]))._replace(lengths=torch.tensor([length]))
    with pytest.raises(ValueError, match="lengths must be from 1 to 3"):
        network.decoder(torch.zeros(2, 1, 12), memory)
