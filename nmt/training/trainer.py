"""The trainer: updates, and between them log lines, validations, checkpoints and stops.

Every worker runs it and takes the same decisions, from clocks and scores that they share. Only the first
has a `Leader`. An update waits for nothing; whatever reads from the device goes through `_look`.
"""

import logging
import math
import time
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from itertools import chain

import torch

from nmt.data.batches import Batch, BatchStream, Position
from nmt.data.prepare import PreparedData
from nmt.errors import RunError, Stopped, UsageError
from nmt.storage.log import RunLog
from nmt.storage.metrics import MetricsRow
from nmt.storage.state import Elapsed, Scores, Sums
from nmt.system.devices import current, resolve_device, warn_of_unused_gpu
from nmt.system.stopping import holding_work
from nmt.system.threads import cpu_threads
from nmt.training.first_model import first_model
from nmt.training.leader import Leader
from nmt.training.run_setup import Setup
from nmt.training.schedule import Schedule
from nmt.training.signals import StopRequest
from nmt.training.update import Updater
from nmt.training.workers import Workers

log = logging.getLogger(__name__)

MAX_SKIPPED = 20  # updates in a row with a gradient that is not finite
# The expected time is printed after both of these, or with the first log line if that is sooner.
ESTIMATE_SECONDS, ESTIMATE_UPDATES = 2.0, 5


class Trainer:
    def __init__(
        self, setup: Setup, data: PreparedData, workers: Workers, stop: StopRequest, run_log: RunLog
    ) -> None:
        self.setup, self.data, self.workers, self.stop, self.run_log = setup, data, workers, stop, run_log
        self.config, self.state, self.schedule = setup.config, setup.state, Schedule(setup.config)
        self.device = resolve_device(self.workers.device_name(self.config.device))
        self._rate = self.schedule.rate(self.state.now)
        self._leader: Leader | None = None
        self._signal_number = 0  # as the workers agree
        self._has_checkpoint = self.state.now.step > 0
        self._checkpoint_is_due = False
        self._skipped_in_a_row = 0
        self._last_skip = -1  # the latest update that may have been skipped
        self._estimate_at = self.state.now.seconds + ESTIMATE_SECONDS
        self._estimate_step = self.state.now.step + ESTIMATE_UPDATES

    def run(self) -> None:
        """Trains to the end and tests, or saves on a signal and raises `Stopped`."""
        folder, workers = self.setup.folder, self.workers
        with current(self.device), ExitStack() as resources:
            resources.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(self.config.speed.threads or workers.threads or cpu_threads())
            with self.stop.interrupting():
                if self.device.type == "cuda":
                    torch.cuda.reset_peak_memory_stats()
                elif self.config.device == "auto":
                    warn_of_unused_gpu()
                batches = self._build(resources)
                latest, earliest = workers.largest(self.state.now.step, -self.state.now.step)
                if latest != -earliest:
                    raise UsageError(f"the workers see different checkpoints: all must share {folder.path}")
            resources.enter_context(holding_work())
            if self._leader:
                self._leader.begin(self._updater, resources)
            self._loop(batches)
            if self._leader:
                self._leader.finish(was_stopped=bool(self._signal_number))
        if self._signal_number:
            message = f"Stopped at step {self.state.now.step:,} and saved; the same command resumes the run"
            self.run_log.write(message)
            raise Stopped(self._signal_number, message)

    def _build(self, resources: ExitStack) -> Iterator[Batch]:
        """A thread makes the first batches while weights are drawn, kernels compiled and graphs captured."""
        data, config, workers, on_gpu = self.data, self.config, self.workers, self.device.type == "cuda"
        with ThreadPoolExecutor(1, "nmt-batches") as beside:
            coming = beside.submit(BatchStream, data.train, data.vocabulary, config, on_gpu, data.word_tables)
            model, stream = first_model(self.setup, data), coming.result()
            batches = resources.enter_context(closing(self._batches(stream)))
            first = beside.submit(next, batches)
            parameters = sum(weight.numel() for weight in model.network.parameters())
            updates = max(1, round(stream.batches_per_epoch / (config.training.accumulation * workers.count)))
            among = f" on {workers.count} workers" if workers.count > 1 else ""
            log.info(
                f"Run {self.setup.folder.path}: {parameters:,} parameters, for {self.schedule.describe()}"
                f"{among}; an epoch is about {updates:,} updates"
            )
            if workers.leads:
                self._leader = Leader(self.setup, data, model, self.device, self.stop, self.run_log)
            self._updater = Updater(model.network, config, self.device, stream.shapes)
            if self.setup.checkpoint:
                self._updater.optimizer.load_state(self.setup.checkpoint.tensors())
            return chain([first.result()], batches)

    def _batches(self, stream: BatchStream) -> Generator[Batch, None, None]:
        """A run with related languages is finished on the user's own pairs."""
        state, share = self.state, self.config.training.related_share if self.config.data.related else 0
        threads = self.workers.batch_threads if self.device.type == "cuda" else 1
        batches = partial(stream.batches, workers=self.workers, threads=threads)
        with closing(batches(Position(*state.position))) as mixed:
            while self.schedule.progress(state.now) < share:
                yield next(mixed)
        yield from batches(Position(*state.position), with_related=False)

    def _loop(self, batches: Iterator[Batch]) -> None:
        state, log_every = self.state, self.config.training.log_every
        self._looked = Sums(state.now.step, state.now.seconds, state.tokens, *self._updater.totals())
        self._saved_at = time.perf_counter()
        self._clock_zero = time.perf_counter() - state.now.seconds
        while True:
            now = state.now
            share = self.schedule.progress(now)
            ends = share >= 1 or self.schedule.early_ending(state) is not None
            validates = self.schedule.validation_is_due(now, state.validated, ends)
            if now.step > state.logged.step and (ends or now.step % log_every == 0):
                self._log(share)
            if self._signal_number:
                break
            if now.seconds >= self._estimate_at and now.step >= self._estimate_step:
                self._estimate(share)
            if validates:
                self._validate()
                continue  # its result may end the run
            if ends:
                break
            if self._checkpoint_is_due:
                self._look()
                if self._last_skip != now.step:  # diverging weights must not push the good checkpoints out
                    self._save()
                    self._checkpoint_is_due = False
            if self._leader:
                self._leader.bar.advance(now, share)
            self._update(batches)
        self._look()
        self._save()

    def _update(self, batches: Iterator[Batch]) -> None:
        state, training = self.state, self.config.training
        group = [next(batches) for _ in range(training.accumulation * self.workers.count)]
        self._rate = self.schedule.rate(state.now)
        self._updater.update(group, self._rate)
        clock = time.perf_counter()
        signal_number, seconds, unsaved_seconds = self.workers.largest(
            self.stop.signal_number, clock - self._clock_zero, clock - self._saved_at
        )
        self._signal_number = int(signal_number)
        state.position = position = group[-1].position
        state.now = Elapsed(state.now.step + 1, position.epochs, seconds)
        state.tokens += sum(batch.tokens for batch in group)
        self._checkpoint_is_due |= state.now.step % training.checkpoint_every == 0
        self._checkpoint_is_due |= unsaved_seconds >= 60 * training.checkpoint_minutes

    def _look(self) -> Sums:
        """Waits for the device and reads its sums. Raises if updates keep being skipped."""
        state, before = self.state, self._looked
        if state.now.step == before.step:
            return before
        totals = self._updater.totals()
        (seconds,) = self.workers.largest(time.perf_counter() - self._clock_zero)
        state.now = state.now._replace(seconds=seconds)
        self._looked = sums = Sums(state.now.step, seconds, state.tokens, *totals)
        skipped = sums.skipped - before.skipped
        self._skipped_in_a_row = self._skipped_in_a_row + skipped if sums.applied == before.applied else 0
        if skipped:
            self._last_skip = sums.step
        if self._skipped_in_a_row >= MAX_SKIPPED or (not sums.applied and self.schedule.ending(state)):
            raise self._divergence(f"the last {self._skipped_in_a_row} gradients were NaN or infinite")
        return sums

    def _log(self, share: float) -> None:
        before, after = self.state.logged, self._look()
        self.state.logged = after
        if self._leader:
            self._leader.log_updates(before, after, self._rate, share)
        if share < 1 and self._estimate_at < math.inf:
            self._estimate(share)

    def _estimate(self, share: float) -> None:
        self._estimate_at = math.inf
        self._look()
        with self._off_the_clock():
            if self._leader:
                self._leader.estimate(share)

    def _validate(self) -> None:
        state = self.state
        self._look()
        if not self._has_checkpoint:
            self._save()  # so that a folder with a model can always resume
        with self._off_the_clock():
            found = self._leader.validate() if self._leader else None
            scores = self._shared_scores(found)
            if scores is None:  # it is still due when the run resumes
                return
            is_best = scores.beats(state.best, self.config.validation.metric)
            state.best, state.stale = (scores, 0) if is_best else (state.best, state.stale + 1)
            state.validated, state.reached_bleu = state.now, max(state.reached_bleu, scores.bleu)
            if self._leader and found:
                self._leader.record_validation(found, scores, is_best)

    def _shared_scores(self, found: MetricsRow | None) -> Scores | None:
        """Tells every worker what the first has found, if anything, and of a signal that came meanwhile."""
        own = (found.bleu, found.loss, found.chrf, found.accuracy) if found else (None,) * 4
        sent = (-math.inf if score is None else score for score in own)
        signal_number, *shared = self.workers.largest(self.stop.signal_number, *sent)
        self._signal_number = int(signal_number)
        bleu, loss, *others = (None if score == -math.inf else score for score in shared)
        if bleu is None:
            return None
        if loss is None:
            raise self._divergence("the validation loss is NaN or infinite")
        return Scores(self.state.now.step, bleu, loss, *others)

    def _save(self) -> None:
        with self._off_the_clock():
            if self._leader:
                self._leader.save_checkpoint()
        self._has_checkpoint, self._saved_at = True, time.perf_counter()

    @contextmanager
    def _off_the_clock(self) -> Iterator[None]:
        """For the leader's work, at whose end the others wait."""
        start = time.perf_counter()
        yield
        self.workers.largest(0)
        self._clock_zero += time.perf_counter() - start

    def _divergence(self, symptom: str) -> RunError:
        return RunError(
            f"training diverged by step {self.state.now.step:,}: {symptom}. The best model and earlier "
            "checkpoints are untouched; run again with a lower optimizer.learning_rate"
        )
