import pytest

from tests.serve.helpers import serving
from tests.translate.helpers import scripted


@pytest.fixture(autouse=True)
def _no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture(scope="session")
def keyless():
    with serving(scripted()) as server:
        yield server


@pytest.fixture(scope="session")
def locked():
    with serving(scripted(), key="open+sesame") as server:
        yield server
