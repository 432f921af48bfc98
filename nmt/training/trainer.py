"""The trainer: updates, and between them log lines, validations, checkpoints and stops.

Every worker runs it and takes the same decisions, from clocks and scores that they share. Only the first
validates and writes. An update waits for nothing; whatever reads from the device goes through `_look`.
"""

import logging
import math
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass

import torch

from nmt.data.batches import Batch
from nmt.data.prepare import PreparedData
from nmt.errors import RunError, Stopped, UsageError
from nmt.scoring import SCORE_NAMES
from nmt.scoring.metrics import Scorer
from nmt.storage.checkpoints import CheckpointHeader
from nmt.storage.log import RunLog
from nmt.storage.metrics import MetricsRow, MetricsWriter
from nmt.storage.model_folder import load_model
from nmt.storage.run_folder import RunFolder
from nmt.storage.saver import Saver
from nmt.storage.state import Elapsed, Scores, Sums
from nmt.system.devices import current, peak_memory, resolve_device, warn_of_unused_gpu
from nmt.system.stopping import holding_work
from nmt.training.components import Parts, build_parts
from nmt.training.fine_tuning.forgetting import report_forgetting
from nmt.training.progress_bar import ProgressBar
from nmt.training.run_setup import Setup
from nmt.training.schedule import Schedule, duration
from nmt.training.signals import Interrupted, StopRequest
from nmt.training.validation import Validation, described
from nmt.training.workers import Workers

log = logging.getLogger(__name__)

MAX_SKIPPED = 20  # updates in a row with a gradient that is not finite
# The expected time is printed after both of these, or with the first log line if that is sooner.
ESTIMATE_SECONDS, ESTIMATE_UPDATES = 2.0, 5
REHEARSE_ABOVE = 300  # seconds of training on a GPU


@dataclass
class Trainer:
    setup: Setup
    data: PreparedData
    scorer: Scorer
    folder: RunFolder
    workers: Workers
    stop: StopRequest
    run_log: RunLog

    def __post_init__(self) -> None:
        self.config = self.setup.config
        self.state = self.setup.state
        self.schedule = Schedule(self.setup.config)
        self.device = resolve_device(self.workers.device_name(self.config.device))
        self._rate = self.schedule.rate(self.state.now)
        self._signal_number = 0  # as the workers agree
        self._has_checkpoint = self.state.now.step > 0
        self._skipped_in_a_row = 0
        self._last_skip = -1  # the latest update that may have been skipped
        self._estimate_at = self.state.now.seconds + ESTIMATE_SECONDS
        self._estimate_step = self.state.now.step + ESTIMATE_UPDATES

    def run(self) -> None:
        """Trains to the end and tests, or saves on a signal and raises `Stopped`."""
        with current(self.device), ExitStack() as resources:
            resources.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(
                self.config.speed.threads or self.workers.threads or torch.get_num_threads()
            )
            with self.stop.interrupting():
                parts = self._build(resources)
            resources.enter_context(holding_work())
            if self.workers.leads:
                self._begin_writing(parts, resources)
            self._loop(parts.batches)
            if self.workers.leads:
                self._bar.close()
                self._finish()
        if self._signal_number:
            message = f"Stopped at step {self.state.now.step:,} and saved; the same command resumes the run"
            self.run_log.write(message)
            raise Stopped(self._signal_number, message)

    def _build(self, resources: ExitStack) -> Parts:
        if self.device.type == "cuda":
            torch.cuda.reset_peak_memory_stats()
        elif self.config.device == "auto":
            warn_of_unused_gpu()
        parts = build_parts(
            self.setup, self.data, self.scorer, self.folder, self.workers, self.device, resources
        )
        self._updater = parts.updater
        if parts.validator:
            self._validator = parts.validator
        latest, earliest = self.workers.largest(self.state.now.step, -self.state.now.step)
        if latest != -earliest:
            raise UsageError(
                f"the workers see different checkpoints: {self.folder.path} must be shared by all"
            )
        return parts

    def _begin_writing(self, parts: Parts, resources: ExitStack) -> None:
        """From here on the folder changes."""
        setup, config, state, folder = self.setup, self.config, self.state, self.folder
        folder.begin(config)
        self.run_log.start_writing(folder.log)
        events = folder.tensorboard if config.training.tensorboard else None
        self._metrics = MetricsWriter(folder.metrics, state.metrics_size, state.now.step, events)
        resources.callback(self._metrics.close)
        header = CheckpointHeader(
            config=config,
            card=parts.card,
            fingerprints=setup.fingerprints,
            state=state,
            recipe=setup.recipe,
        )
        self._saver = Saver(folder, header, self.data.vocabulary, parts.notes, self._metrics)
        resources.callback(self._saver.close)
        if setup.checkpoint:
            self._saver.set_aside_damaged(setup.checkpoint)
        self._bar = ProgressBar(self.run_log, state.now, self.schedule.progress(state.now))
        resources.callback(self._bar.close)
        if state.now.step == 0:
            name = torch.cuda.get_device_name(self.device) if self.device.type == "cuda" else "cpu"
            path = self._updater.backend.description
            row = MetricsRow(kind="start", step=0, parameters=parts.parameters, device=name, path=path)
            self._metrics.write(row.with_old_score(parts.parent_score, config.validation.score_name))

    def _loop(self, batches: Iterator[Batch]) -> None:
        state, training = self.state, self.config.training
        self._looked = Sums(state.now.step, state.now.seconds, state.tokens, *self._updater.totals())
        self._saved_at = time.perf_counter()
        self._clock_zero = time.perf_counter() - state.now.seconds
        checkpoint_is_due = False
        while True:
            now = state.now
            share = self.schedule.progress(now)
            ends = share >= 1 or self.schedule.early_ending(state) is not None
            validates = self.schedule.validation_is_due(now, state.validated)
            validates = validates or (ends and now.step > state.validated.step)
            if now.step > state.logged.step and (ends or now.step % training.log_every == 0):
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
            if checkpoint_is_due:
                self._look()
                if self._last_skip != now.step:  # diverging weights must not push the good checkpoints out
                    self._save()
                    checkpoint_is_due = False
            if self.workers.leads:
                self._bar.advance(now, share)
            unsaved_seconds = self._update(batches)
            checkpoint_is_due |= state.now.step % training.checkpoint_every == 0
            checkpoint_is_due |= unsaved_seconds >= 60 * training.checkpoint_minutes
        self._look()
        self._save()

    def _update(self, batches: Iterator[Batch]) -> float:
        """Returns the seconds since the last checkpoint."""
        state = self.state
        group = [next(batches) for _ in range(self.config.training.accumulation * self.workers.count)]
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
        return unsaved_seconds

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
        if self.workers.leads:
            tokens, applied = after.tokens - before.tokens, after.applied - before.applied
            skipped = after.skipped - before.skipped
            # A skipped update adds tokens but no loss.
            loss = (
                (after.loss - before.loss) / (tokens * applied / (applied + skipped)) if applied else math.nan
            )
            speed, now = tokens / max(after.seconds - before.seconds, 1e-9), self.state.now
            row = MetricsRow(
                kind="train",
                step=now.step,
                epoch=now.epochs,
                seconds=now.seconds,
                loss=loss,
                learning_rate=self._rate,
                gradient_norm=(after.gradient_norm - before.gradient_norm) / applied if applied else None,
                tokens_per_second=speed,
                tokens=after.tokens,
                skipped=after.skipped,
                peak_memory=peak_memory(self.device),
            )
            self._metrics.write(row)
            self._bar.report(now, share, loss, speed)
            if skipped:
                log.warning(
                    f"skipped {skipped} of the last {applied + skipped} updates: NaN or infinite gradient"
                )
            self._saver.raise_failure()
        if share < 1 and self._estimate_at < math.inf:
            self._estimate(share)

    def _estimate(self, share: float) -> None:
        self._estimate_at = math.inf
        self._look()
        with self._off_the_clock():
            if self.workers.leads:
                seconds = self._bar.seconds_left(self.state.now, share)
                log.info("Expected time: about %s more of training, plus validation", duration(seconds))
                if self.device.type == "cuda" and seconds > REHEARSE_ABOVE:
                    with suppress(Interrupted):
                        self._score_average()  # if it does not fit in memory, that must show now
            self.workers.largest(0)

    def _validate(self) -> None:
        state, metric = self.state, self.config.validation.metric
        self._look()
        if not self._has_checkpoint:
            self._save()  # so that a folder with a model can always resume
        with self._off_the_clock():
            old, done, found = None, False, Validation(-math.inf, -math.inf, ())
            with suppress(Interrupted):  # it is still due when the run resumes
                if self.workers.leads:
                    found, old, done = self._score_average(), self._score_old(), True
            loss = math.inf if done and not math.isfinite(found.loss) else found.loss
            others = (found.others.get(name, -math.inf) for name in ("chrf", "accuracy"))
            signal_number, any_done, bleu, loss, *shared = self.workers.largest(
                self.stop.signal_number, done, found.bleu, loss, *others
            )
            self._signal_number = int(signal_number)
            if not any_done:
                return
            if loss == math.inf:
                raise self._divergence("the validation loss is NaN or infinite")
            chrf, accuracy = (score if score >= 0 else None for score in shared)
            now, scores = state.now, Scores(state.now.step, bleu, loss, chrf, accuracy)
            best = scores.beats(state.best, metric)
            state.best, state.stale = (scores, 0) if best else (state.best, state.stale + 1)
            state.validated, state.reached_bleu = now, max(state.reached_bleu, bleu)
            if self.workers.leads:
                # After a crash the model on disk can be newer, and better, than any that the state knows.
                if scores.beats(self._saver.shipped, metric):
                    self._saver.save_model(self._updater.averaged_weights(), scores)
                row = MetricsRow(
                    kind="valid", step=now.step, epoch=now.epochs, seconds=now.seconds, best=best
                )
                shown = self.config.validation.score_name
                row = found.recorded_in(row).with_old_score(old, shown)
                self._metrics.write(row)
                log.info(
                    f"Validation at step {now.step:,}: {described(row, shown)}, loss {loss:.3f}"
                    + " (best)" * best
                    + ("" if old is None else f"; old validation {SCORE_NAMES[shown]} {old:.2f}")
                )
            self.workers.largest(0)

    def _score_average(self) -> Validation:
        self._validator.load_weights(self._updater.averaged_weights(), self.state.now.step)
        with self._interruptible():
            return self._validator.validate(self.data.valid)

    def _score_old(self) -> float | None:
        with self._interruptible():
            return self._validator.score(self.data.old_valid) if self.data.old_valid else None

    def _interruptible(self) -> AbstractContextManager[None]:
        """Validation can outlast a scheduler's patience. A broken capture could keep the GPU from saving."""
        return self.stop.interrupting(
            torch.cuda.is_current_stream_capturing if self.device.type == "cuda" else None
        )

    def _save(self) -> None:
        with self._off_the_clock():
            if self.workers.leads:
                self._saver.save_checkpoint(self.state, self._updater.live_state())
            self.workers.largest(0)
        self._has_checkpoint, self._saved_at = True, time.perf_counter()

    def _finish(self) -> None:
        now, best = self.state.now, self._saver.shipped
        if self._signal_number or best is None:
            self._saver.wait()
            return
        ending = self.schedule.ending(self.state)
        log.info(
            f"Finished after {now.step:,} updates and {duration(now.seconds)} of training: the run {ending}"
        )
        if self.data.test and self._validator.step != best.step:
            self._saver.wait()
            self._validator.load_weights(load_model(self.folder.best).network.weights(), best.step)
        try:
            with self._interruptible():
                row = self._validator.test(self.data.test, now.step) if self.data.test else None
        finally:
            self._saver.wait()
        if self.data.old_valid:
            report_forgetting(self.folder)
        if row:
            self._metrics.write(row)
            self.run_log.write(f"Test: {described(row, self.config.validation.score_name)}")

    @contextmanager
    def _off_the_clock(self) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self._clock_zero += time.perf_counter() - start

    def _divergence(self, symptom: str) -> RunError:
        return RunError(
            f"training diverged by step {self.state.now.step:,}: {symptom}. The best model and earlier "
            "checkpoints are untouched; run again with a lower optimizer.learning_rate"
        )
