"""`nmt.train`. Settings, then data, then a trainer. Only the last needs torch."""

import gc
import logging
import sys
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from importlib import import_module
from threading import Event

from nmt.config.overrides import File, Files, Overrides, read_overrides
from nmt.config.schema import Config, SpeedConfig
from nmt.errors import RunError, Stopped
from nmt.storage.log import RunLog
from nmt.storage.result import TrainingResult, read_ranking, read_result
from nmt.system.devices import resolve_device
from nmt.system.extras import require_extra
from nmt.system.files import explaining_full_disk, scratch_folder
from nmt.system.gpus import is_out_of_gpu_memory
from nmt.training.fine_tuning.inherited import hand_on
from nmt.training.related import after_trial
from nmt.training.resuming import announce_resuming, changes
from nmt.training.run_setup import Setup, SetupBuilder
from nmt.training.schedule import Schedule
from nmt.training.signals import Interrupted, StopRequest
from nmt.training.workers import join_workers

log = logging.getLogger(__name__)


def train(
    recipe: File | None = None,
    *,
    train: Files | Sequence[Files] | None = None,
    valid: Files | None = None,
    test: Files | None = None,
    related: Files | Sequence[Files] | None = None,
    both_ways: bool | None = None,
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

    `train` and `related` are a file, a source and a target file, or a list of such lists. `settings` is
    `--set`, as in `{"model.width": 512}`. Raises `UsageError` for bad input, `RunError` for a full disk or
    divergence, and `Stopped` after saving on a signal.
    """
    limits = {"steps": steps, "epochs": epochs, "max_time": max_time}
    data = {
        "train": train,
        "valid": valid,
        "test": test,
        "related": related,
        "both_ways": both_ways,
        "langs": langs,
    }
    overrides = read_overrides(recipe, out, settings, **data, **limits, seed=seed, device=device, init=init)
    stop = StopRequest()
    try:
        with stop.listening():
            return train_until(stop, after_trial(overrides, partial(train_until, stop)))
    except Interrupted:
        raise Stopped(stop.signal_number, stop.message) from None


def train_until(stop: StopRequest, overrides: Overrides) -> TrainingResult:
    """`train`, for a caller that listens for signals itself."""
    try:
        return _train(overrides, stop)
    finally:
        _release_gpu_memory()


def dry_run(overrides: Overrides) -> Config:
    """Reads and checks everything as `train` would, outside the run folder, and returns the settings."""
    builder = SetupBuilder(overrides)
    folder = builder.folder()
    folder.check()
    setup = builder.build(folder)
    _check_needs(setup)
    with scratch_folder() as scratch:
        setup.prepare(scratch / "data")
    if setup.checkpoint:
        log.info("%s holds this run, at step %s", folder.path, f"{setup.state.now.step:,}")
    return setup.config


def _train(overrides: Overrides, stop: StopRequest) -> TrainingResult:
    builder, run_log = SetupBuilder(overrides), RunLog()
    with ExitStack() as stack:
        with stop.interrupting():
            workers = stack.enter_context(join_workers(builder.device_name))
            stack.enter_context(run_log.attached(quiet=not workers.leads))
            with workers.leader_first():
                folder = builder.folder()
                stack.enter_context(explaining_full_disk(folder.path))
                stack.enter_context(_logging_failure(run_log))
                if workers.leads:
                    stack.enter_context(folder.claimed())
                setup = builder.build(folder)
                if result := _earlier_result(setup):
                    return result
                _check_needs(setup)
                with loading_torch(workers.device_name(setup.config.device), setup.config.speed):
                    data = setup.prepare(folder.data)
                if setup.parent and workers.leads:
                    hand_on(builder.given, setup.parent.is_other_language, folder.path)
            if setup.checkpoint:
                announce_resuming(setup.checkpoint, setup.config)
            from nmt.training.trainer import Trainer

        with _explaining_memory(setup.config):
            Trainer(setup, data, workers, stop, run_log).run()
        workers.largest(0)
        return read_result(folder, setup.state)


def _earlier_result(setup: Setup) -> TrainingResult | None:
    """The result of a run that has nothing left to do."""
    folder, state, schedule = setup.folder, setup.state, Schedule(setup.config)
    if not setup.checkpoint or changes(setup.checkpoint, setup.config) or not schedule.has_finished(state):
        return None
    if setup.config.training.ranking and not read_ranking(folder).scores:
        return None
    result = read_result(folder, state)
    if result.test_bleu is None and setup.found.findings.test:
        return None
    ending, is_early = schedule.ending(state), schedule.early_ending(state)
    advice = "change that setting" if is_early else "raise --steps, --epochs or --max-time"
    log.info("The run in %s has already finished: it %s; to go on, %s", folder.path, ending, advice)
    return result


def _check_needs(setup: Setup) -> None:
    """Whatever the run will need later must fail now, before the long work."""
    config = setup.config
    if config.training.tensorboard:
        require_extra("training.tensorboard", "tensorboard")
    if config.device.startswith("cuda"):
        resolve_device(config.device)
    setup.scorers(setup.found.corpora.directions)


@contextmanager
def loading_torch(device_name: str, speed: SpeedConfig) -> Iterator[None]:
    """Gets torch and the GPU ready while the data is prepared, and not at their first use.

    SentencePiece, NumPy and the GPU's driver work without the interpreter's lock, which imports need.
    A failure is dropped here, to be met and explained at that first use.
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
def _logging_failure(run_log: RunLog) -> Iterator[None]:
    try:
        yield
    except RunError as error:
        run_log.write(f"error: {error}")
        raise


@contextmanager
def _explaining_memory(config: Config) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        on_gpu = is_out_of_gpu_memory(error)
        if not (on_gpu or isinstance(error, MemoryError) or "can't allocate memory" in str(error)):
            raise
        tokens, accumulation = config.training.batch_tokens, config.training.accumulation
        raise RunError(
            f"out of {'GPU ' if on_gpu else ''}memory. Lower training.batch_tokens: for updates of the same "
            f"size, use --set training.batch_tokens={tokens // 2} "
            f"--set training.accumulation={accumulation * 2}. "
            "If small batches fail too, lower model.width or data.max_length"
        ) from None


def _release_gpu_memory() -> None:
    """A sweep calls `train` many times in one process."""
    torch = sys.modules.get("torch")
    if torch and hasattr(torch, "cuda") and torch.cuda.is_initialized():
        gc.collect()
        with suppress(RuntimeError):  # after a CUDA fault, which must stay the error that is reported
            torch.cuda.empty_cache()
