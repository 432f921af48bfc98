"""What runs while the data is prepared: torch and the GPU get ready, and the corpora are checked."""

import logging
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from threading import Event

from nmt.cleaning.check import check_corpora
from nmt.config.schema import SpeedConfig
from nmt.corpus.survey import Survey
from nmt.system.devices import resolve_device

log = logging.getLogger(__name__)


@contextmanager
def loading_torch(device_name: str, speed: SpeedConfig) -> Iterator[None]:
    """SentencePiece, NumPy and the GPU's driver work without the interpreter's lock, which imports need.

    All of this would otherwise happen at its first use. A failure is dropped here, to be met and
    explained there.
    """
    if "torch" in sys.modules:  # the caller may have chosen a GPU, which holds only for its own thread
        device_name = str(resolve_device(device_name))
    unwanted = Event()
    with ThreadPoolExecutor(2, "nmt-start-up") as threads:

        def load() -> None:
            device = resolve_device(device_name)  # which imports torch
            if device.type == "cuda" and not unwanted.is_set():
                from nmt.backends.warm_up import open_device, start_triton

                threads.submit(open_device, device)
                if speed.fused:
                    start_triton(device)
            if not unwanted.is_set():
                import_module("nmt.training.trainer")

        loaded = threads.submit(load)
        try:
            yield
        except BaseException:
            unwanted.set()
            raise
        finally:
            loaded.exception()  # waits, as an import cannot be stopped


@contextmanager
def checking_corpora(found: Survey, wanted: bool = True) -> Iterator[None]:
    """The warnings are logged last, where they are seen. They are advice, so no failure here ends a run."""
    if not wanted:
        yield
        return
    stop = Event()
    with ThreadPoolExecutor(1, "nmt-check") as thread:
        checked = thread.submit(check_corpora, found, stop)
        try:
            yield
            error = checked.exception()
        finally:
            stop.set()
    for warning in [f"the corpora could not be checked: {error!r}"] if error else checked.result():
        log.warning(warning)
