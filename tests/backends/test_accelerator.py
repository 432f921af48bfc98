import pytest

from nmt.backends.accelerator import Accelerator
from tests.backends.helpers import assert_backend_agrees
from tests.model.helpers import FAMILY, new_network, sentences

SOURCE, TARGET = sentences([6, 1, 0, 3], size=7), sentences([2, 5, 0, 1], seed=1)


@pytest.mark.parametrize("settings", FAMILY.values(), ids=FAMILY)
def test_the_path_without_triton_equals_plain(settings, device):
    on_cudnn = device.type == "cuda" and "encoder_norm" in settings  # which multiplies in TF32
    assert_backend_agrees(
        new_network(**settings).to(device), Accelerator, SOURCE, TARGET, tolerance=0.02 if on_cudnn else 2e-4
    )
