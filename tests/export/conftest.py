import os

import pytest

from tests.export.helpers import exported
from tests.search.helpers import random_model

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # some tests import ONNX Runtime themselves


@pytest.fixture(scope="session")
def tagged(tmp_path_factory):
    """An exported model with tags, beside its model folder. Tests only read them."""
    model = random_model(tags=("<bt>", "<en>"), decoder_layers=1)
    return exported(model, tmp_path_factory.mktemp("tagged"))
