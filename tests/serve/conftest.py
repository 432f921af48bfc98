from contextlib import ExitStack

import pytest

from tests.serve.helpers import PATIENCE, serving
from tests.serve.page import Page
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


@pytest.fixture
def page(browser):
    browser.set_script_timeout(PATIENCE)
    browser.set_window_size(1200, 800)
    with ExitStack() as servers:
        yield (page := Page(browser, servers))
        page.run("sessionStorage.clear()")
        browser.get("about:blank")
    # Nothing may throw or break the security policy. Refused requests are the tests' own doing.
    assert [entry for entry in browser.get_log("browser") if entry["source"] != "network"] == []
