import pytest

from nmt.boosting.original import read_original
from tests.boosting.helpers import train_run


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    """Tests only read it."""
    return train_run(tmp_path_factory.mktemp("to-boost"))


@pytest.fixture(scope="session")
def original(run):
    return read_original(run)
