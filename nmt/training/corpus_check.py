"""Runs the check of the corpora beside start-up."""

import logging
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event

from nmt.cleaning.check import check_corpora
from nmt.corpus.survey import Survey

log = logging.getLogger(__name__)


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
