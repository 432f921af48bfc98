"""Processes that take a long input through the text stages, and ask this one for every search.

One interpreter prepares and finishes far fewer lines than a GPU can search. Only this process has the
device, so a worker needs neither torch nor the weights.
"""

import gc
import logging
import os
import pickle
import subprocess
import sys
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from logging.handlers import BufferingHandler
from typing import IO, Any, NamedTuple

from nmt.errors import RunError
from nmt.search.options import SearchOptions
from nmt.search.searcher import Searcher

OBJECTS_BETWEEN_COLLECTIONS = 150_000  # a window's objects live until it ends, so looking sooner is in vain
PROGRAM = f"from {__name__} import serve; serve()"

Work = Callable[[Any], Any]


class WorkDone(NamedTuple):
    result: Any
    error: Exception | None
    logged: list[tuple[str, int, str]]  # logger, level, message


class TextWorkers:
    """They start when they are needed, and last as long as this does."""

    def __init__(self, searcher: Searcher, setup: Work) -> None:
        """Each gives `setup` the engine to search with, and gives its jobs what that returns."""
        self._searcher, self._setup = searcher, setup
        self._idle: list[subprocess.Popen[bytes]] = []
        self._said: set[str] = set()  # every worker reads a run's corrections, and has the same to say

    def map(self, jobs: Iterable[Work], count: int) -> Iterator[Any]:
        """The results in order, from `count` workers at most."""
        pool, waiting = ThreadPoolExecutor(count), deque[Future[WorkDone]]()
        try:
            for job in jobs:
                waiting.append(pool.submit(self._run, job))
                if len(waiting) > count:
                    yield self._result(waiting.popleft().result())
            while waiting:
                yield self._result(waiting.popleft().result())
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _result(self, done: WorkDone) -> Any:
        for logger, level, message in done.logged:
            if message not in self._said:
                self._said.add(message)
                logging.getLogger(logger).log(level, "%s", message)
        if done.error:
            raise done.error
        return done.result

    def _run(self, job: Work) -> WorkDone:
        try:
            worker = self._idle.pop()
        except IndexError:
            worker = self._start()
        try:
            message = _exchange(worker, job)
            while not isinstance(message, WorkDone):
                method, *arguments = message
                message = _exchange(worker, getattr(self._searcher, method)(*arguments))
        except BaseException:
            _end(worker)  # it waits for an answer that will not come
            raise
        self._idle.append(worker)
        return message

    def _start(self) -> "subprocess.Popen[bytes]":
        worker = subprocess.Popen(
            [sys.executable, "-P", "-c", PROGRAM],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OMP_NUM_THREADS": "1"},
            start_new_session=True,  # Ctrl-C is for this process
        )
        weakref.finalize(self, _end, worker)
        _exchange(worker, self._setup)
        return worker


def _exchange(worker: "subprocess.Popen[bytes]", message: object) -> Any:
    assert worker.stdin and worker.stdout
    try:
        return _ask(worker.stdin, worker.stdout, message)
    except (EOFError, OSError, pickle.UnpicklingError):
        raise RunError("a process that prepares the text has ended; is there enough memory?") from None


def _ask(questions: IO[bytes], answers: IO[bytes], message: object) -> Any:
    questions.write(pickle.dumps(message))
    questions.flush()
    return pickle.load(answers)


def _end(worker: "subprocess.Popen[bytes]") -> None:
    if worker.returncode is None:
        worker.kill()
        worker.communicate()


class RemoteEngine:
    """In a worker, the searcher of the process that started it."""

    honoured = set(SearchOptions.model_fields)

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return lambda *arguments: _tell((method, *arguments))


def _tell(message: object) -> Any:
    return _ask(sys.stdout.buffer, sys.stdin.buffer, message)


def serve() -> None:
    """A worker's whole life, which ends when its pipes do."""
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    logging.getLogger().addHandler(kept := BufferingHandler(sys.maxsize))
    with suppress(EOFError, OSError, pickle.UnpicklingError, KeyboardInterrupt):
        setup = pickle.load(sys.stdin.buffer)
        job, state = _tell(None), None
        while True:
            result, error = None, None
            try:
                result = job(state := state or setup(RemoteEngine()))
            except Exception as raised:
                error = raised
            logged = [(record.name, record.levelno, record.getMessage()) for record in kept.buffer]
            kept.flush()
            job = _tell(WorkDone(result, error, logged))
    os._exit(0)  # a normal exit would complain of the pipe
