"""What runs while the data is prepared: torch and the GPU get ready."""

import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from threading import Event

from nmt.config.schema import SpeedConfig
from nmt.system.devices import resolve_device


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
