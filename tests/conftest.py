import os
import shutil
import signal
from contextlib import suppress

os.environ.setdefault("GOMP_SPINCOUNT", "2000")  # as the command does; torch reads it on import

import pytest
import torch

from nmt.backends.native.build import BuildError, build
from nmt.backends.native.library import load_library, usable_sets
from nmt.spans.number_words import NumberWords
from nmt.text.profile import TextProfile
from nmt.translate.postprocess.style import TargetStyle
from tests.search.helpers import NO_LIMITS
from tests.training.helpers import Tiny

CHROMIUM, DRIVER = shutil.which("chromium") or shutil.which("chromium-browser"), shutil.which("chromedriver")
OFFLINE = ["disable-background-networking", "disable-component-update", "disable-sync", "disable-quic"]
GPU = torch.cuda.is_available()
if not GPU:
    os.environ["TRITON_INTERPRET"] = "1"  # kernels then run on CPU tensors
torch.set_num_threads(1)  # tests are tiny, and run side by side
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
with suppress(BuildError):  # one test reports it
    build()  # the native library, if its sources have changed


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not GPU:
        pytest.skip("needs a CUDA device")


@pytest.fixture
def device():
    return torch.device("cuda", 0) if GPU else torch.device("cpu")


@pytest.fixture(params=usable_sets())
def library(request, monkeypatch):
    """Forces each instruction set that this processor runs."""
    monkeypatch.setenv("NMT_ISA", request.param)
    return load_library()


@pytest.fixture
def unlimited(monkeypatch):
    """Lets a model loop, miscount and drop a stop, as it could when the stored fixtures were recorded."""
    monkeypatch.setattr(NumberWords, "may_be_in", lambda self, text: False)
    monkeypatch.setattr(TargetStyle, "_local", lambda self, ending, output: "")
    monkeypatch.setattr(TextProfile, "habits_of", lambda self, target: NO_LIMITS)


@pytest.fixture
def tiny(tmp_path):
    return Tiny.create(tmp_path)


@pytest.fixture(scope="session")
def unbroken(tmp_path_factory):
    """The folder of the tiny run, never stopped. Tests only read it."""
    tiny = Tiny.create(tmp_path_factory.mktemp("unbroken"))
    assert tiny.train() == 0
    return tiny.run


@pytest.fixture(scope="module")
def browser():
    webdriver = pytest.importorskip("selenium.webdriver")
    if not (CHROMIUM and DRIVER):
        pytest.skip("needs Chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = CHROMIUM
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in ["headless", "disable-gpu", "disable-dev-shm-usage", *OFFLINE, *["no-sandbox"] * as_root]:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(DRIVER)) as driver:
        yield driver
