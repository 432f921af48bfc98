import os

import pytest
import torch

GPU = torch.cuda.is_available()
if not GPU:
    os.environ["TRITON_INTERPRET"] = "1"  # kernels then run on CPU tensors
torch.set_num_threads(1)  # tests are tiny, and run side by side


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not GPU:
        pytest.skip("needs a CUDA device")


@pytest.fixture
def device():
    return torch.device("cuda", 0) if GPU else torch.device("cpu")
