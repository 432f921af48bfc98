import pytest

from tests.training.helpers import Tiny


@pytest.fixture
def tiny(tmp_path):
    return Tiny.create(tmp_path)


@pytest.fixture(scope="session")
def unbroken(tmp_path_factory):
    """The folder of the tiny run, never stopped. Tests only read it."""
    tiny = Tiny.create(tmp_path_factory.mktemp("unbroken"))
    assert tiny.train() == 0
    return tiny.run
