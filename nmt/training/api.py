"""`nmt.train`. It checks a request and prepares its data before torch is needed."""

import errno
import gc
import logging
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from pathlib import Path

from nmt.config.overrides import File, Files, Request, make_request
from nmt.config.schema import Config
from nmt.data.prepare import PreparedData, prepare
from nmt.errors import RunError, Stopped
from nmt.run.folder import RunFolder
from nmt.run.metrics import RunLog, require_tensorboard
from nmt.run.result import TrainingResult, read_result
from nmt.scoring.metrics import Scorer
from nmt.training.setup import Plan, Planner
from nmt.training.signals import Interrupted, StopRequest
from nmt.training.workers import join_workers

log = logging.getLogger(__name__)


def train(
    recipe: File | None = None,
    *,
    train: Files | Sequence[Files] | None = None,
    valid: Files | None = None,
    langs: Sequence[str] | None = None,
    out: File | None = None,
    steps: int | None = None,
    epochs: int | None = None,
    max_time: float | str | None = None,
    seed: int | None = None,
    device: str | None = None,
    init: File | None = None,
    settings: Mapping[str, object] | None = None,
) -> TrainingResult:
    """Trains a model, or resumes the run in `out`. The arguments are the flags of `nmt train`.

    `train` is a file, a source and a target file, or a list of such lists. `settings` is `--set`, as in
    `{"model.width": 512}`. Raises `UsageError` for bad input, `RunError` for a full disk or divergence,
    and `Stopped` after saving on a signal.
    """
    limits = {"steps": steps, "epochs": epochs, "max_time": max_time}
    data = {"train": train, "valid": valid, "langs": langs}
    request = make_request(recipe, out, settings, **data, **limits, seed=seed, device=device, init=init)
    stop = StopRequest()
    try:
        with stop.listening():
            return _train(request, stop)
    except Interrupted:
        number = stop.signal_number
        raise Stopped(number, f"Stopped by {signal.Signals(number).name}; the same command goes on") from None
    finally:
        _release_gpu_memory()


def dry_run(request: Request) -> Config:
    """Reads and checks everything as `train` would, outside the run folder, and returns the settings."""
    planner = Planner(request)
    folder = planner.folder()
    folder.check()
    plan = planner.plan(folder)
    _check_needs(plan)
    with tempfile.TemporaryDirectory(prefix="nmt-") as scratch:
        _prepare(plan, Path(scratch, "data"))
    if plan.checkpoint:
        log.info("%s holds this run, at step %s", folder.path, f"{plan.state.now.step:,}")
    return plan.config


def _train(request: Request, stop: StopRequest) -> TrainingResult:
    planner, run_log = Planner(request), RunLog()
    with ExitStack() as stack:
        with stop.interrupting():
            workers = stack.enter_context(join_workers(planner.device_name))
            stack.enter_context(run_log.attached(quiet=not workers.leads))
            with workers.leader_first():
                folder = planner.folder()
                stack.enter_context(_explaining_failures(folder, run_log))
                if workers.leads:
                    stack.enter_context(folder.claimed())
                plan = planner.plan(folder)
                if result := _earlier_result(plan, folder):
                    return result
                scorer = _check_needs(plan)
                with _importing_torch():
                    data = _prepare(plan, folder.data)
            plan.announce_resuming()
            from nmt.training.session import Session

        state = Session(plan, data, scorer, folder, workers, stop, run_log).run()
        workers.largest(0)
        return read_result(folder, state)


def _earlier_result(plan: Plan, folder: RunFolder) -> TrainingResult | None:
    """The result of a run that has nothing left to do."""
    state = plan.state
    ending = state.ending(plan.config)
    if not ending or plan.changes or state.validated.step < state.now.step:
        return None
    result = read_result(folder, state)
    if result.test_bleu is None and (plan.config.data.test or plan.config.data.synthetic):
        return None
    advice = (
        "change that setting" if state.early_ending(plan.config) else "raise --steps, --epochs or --max-time"
    )
    log.info("The run in %s has already finished: it %s; to go on, %s", folder.path, ending, advice)
    return result


def _check_needs(plan: Plan) -> Scorer:
    """Whatever the run will need later must fail now, before the long work."""
    config = plan.config
    if config.training.tensorboard:
        require_tensorboard()
    if config.device.startswith("cuda"):
        from nmt.devices import resolve_device

        resolve_device(config.device)
    return Scorer(plan.langs[1], config.validation.tokenize, config.validation.lowercase)


def _prepare(plan: Plan, folder: Path) -> PreparedData:
    return prepare(plan.found, plan.config.vocab, folder, plan.vocabulary())


@contextmanager
def _importing_torch() -> Iterator[None]:
    """SentencePiece works without the interpreter's lock, so its time is free for the slowest import."""
    thread = threading.Thread(target=import_module, args=["torch"])
    thread.start()
    try:
        yield
    finally:
        thread.join()


@contextmanager
def _explaining_failures(folder: RunFolder, run_log: RunLog) -> Iterator[None]:
    try:
        yield
    except RunError as error:
        run_log.write(f"error: {error}")
        raise
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO):
            raise
        raise RunError(
            f"cannot write to {folder.path}: {error.strerror}. What was saved before is intact; "
            "make room, and the same command resumes the run"
        ) from error


def _release_gpu_memory() -> None:
    """A sweep calls `train` many times in one process."""
    torch = sys.modules.get("torch")
    if torch and hasattr(torch, "cuda") and torch.cuda.is_initialized():
        gc.collect()
        with suppress(RuntimeError):  # after a CUDA fault, which must stay the error that is reported
            torch.cuda.empty_cache()
