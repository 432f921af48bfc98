"""The training loop: updates, and between them log lines, validations, checkpoints and stops.

Every worker runs it and takes the same decisions, from clocks and scores that they share. Only the first
has a `Recorder`. An update waits for nothing; whatever reads from the device goes through `_look`.
"""

import logging
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

from nmt.config.schema import Config
from nmt.data.batches import Batch
from nmt.errors import RunError
from nmt.run.state import RunState, Scores, Sums
from nmt.training.recorder import Recorder
from nmt.training.schedule import Elapsed, Schedule
from nmt.training.signals import Interrupted, StopRequest
from nmt.training.update import Updater
from nmt.training.workers import Workers

log = logging.getLogger(__name__)

MAX_SKIPPED = 20  # updates in a row with a gradient that is not finite
# The expected time is printed after both of these, or with the first log line if that is sooner.
ESTIMATE_SECONDS, ESTIMATE_UPDATES = 2.0, 5


class Loop:
    def __init__(
        self,
        config: Config,
        state: RunState,
        updater: Updater,
        workers: Workers,
        recorder: Recorder | None,
        stop: StopRequest,
    ) -> None:
        self.config, self.state, self.updater = config, state, updater
        self.workers, self.recorder, self.stop = workers, recorder, stop
        self.schedule = Schedule(config)
        self._rate = self.schedule.rate(state.now)
        self._signal_number = 0  # as the workers agree
        self._has_checkpoint = state.now.step > 0
        self._looked = Sums(state.now.step, state.now.seconds, state.tokens, *updater.totals())
        self._skipped_in_a_row = 0
        self._last_skip = -1  # the latest update that may have been skipped
        self._estimate_at = state.now.seconds + ESTIMATE_SECONDS
        self._estimate_step = state.now.step + ESTIMATE_UPDATES
        self._saved_at = time.perf_counter()
        self._clock_zero = time.perf_counter() - state.now.seconds

    def run(self, batches: Iterator[Batch]) -> int:
        """Trains to the end or to a signal, and saves. Returns the signal's number, or 0."""
        state, training = self.state, self.config.training
        checkpoint_is_due = False
        while True:
            now = state.now
            share = self.schedule.progress(now)
            ends = share >= 1 or state.early_ending(self.config) is not None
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
                checkpoint_is_due = not self._save_if_sound()
            if self.recorder:
                self.recorder.progress.advance(now, share)
            unsaved_seconds = self._update(batches)
            checkpoint_is_due |= state.now.step % training.checkpoint_every == 0
            checkpoint_is_due |= unsaved_seconds >= 60 * training.checkpoint_minutes
        self._look()
        self._save()
        return self._signal_number

    def _update(self, batches: Iterator[Batch]) -> float:
        """Returns the seconds since the last checkpoint."""
        state = self.state
        group = [next(batches) for _ in range(self.config.training.accumulation * self.workers.count)]
        self._rate = self.schedule.rate(state.now)
        self.updater.update(group, self._rate)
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
        totals = self.updater.totals()
        (seconds,) = self.workers.largest(time.perf_counter() - self._clock_zero)
        state.now = state.now._replace(seconds=seconds)
        self._looked = sums = Sums(state.now.step, seconds, state.tokens, *totals)
        skipped = sums.skipped - before.skipped
        self._skipped_in_a_row = self._skipped_in_a_row + skipped if sums.applied == before.applied else 0
        if skipped:
            self._last_skip = sums.step
        if self._skipped_in_a_row >= MAX_SKIPPED or (not sums.applied and state.ending(self.config)):
            raise self._divergence(f"the last {self._skipped_in_a_row} gradients were NaN or infinite")
        return sums

    @contextmanager
    def _off_the_clock(self) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self._clock_zero += time.perf_counter() - start

    def _log(self, share: float) -> None:
        sums = self._look()
        if self.recorder:
            self.recorder.log_updates(self.state.now, share, self.state.logged, sums, self._rate)
        self.state.logged = sums
        if share < 1 and self._estimate_at < math.inf:
            self._estimate(share)

    def _estimate(self, share: float) -> None:
        self._estimate_at = math.inf
        self._look()
        with self._off_the_clock():
            if self.recorder:
                self.recorder.log_estimate(self.state.now, share, self.updater)
            self.workers.largest(0)

    def _validate(self) -> None:
        state = self.state
        self._look()
        if not self._has_checkpoint:
            self._save()  # so that a folder with a model can always resume
        with self._off_the_clock():
            done, bleu, loss = 0.0, -math.inf, -math.inf
            try:
                if self.recorder:
                    bleu, loss = self.recorder.validate(state, self.updater, self.stop)
                    done, loss = 1.0, loss if math.isfinite(loss) else math.inf
            except Interrupted:
                pass  # it is still due when the run resumes
            signal_number, done, bleu, loss = self.workers.largest(self.stop.signal_number, done, bleu, loss)
        self._signal_number = int(signal_number)
        if not done:
            return
        if loss == math.inf:
            raise self._divergence("the validation loss is NaN or infinite")
        scores = Scores(state.now.step, bleu, loss)
        is_best = scores.beats(state.best, self.config.validation.metric)
        state.best, state.stale = (scores, 0) if is_best else (state.best, state.stale + 1)
        state.validated, state.reached_bleu = state.now, max(state.reached_bleu, bleu)

    def _save_if_sound(self) -> bool:
        """Weights that may be diverging must not push the good checkpoints out."""
        self._look()
        if self._last_skip == self.state.now.step:
            return False
        self._save()
        return True

    def _save(self) -> None:
        with self._off_the_clock():
            if self.recorder:
                self.recorder.saver.save_checkpoint(self.state, self.updater.state())
            self.workers.largest(0)
        self._has_checkpoint, self._saved_at = True, time.perf_counter()

    def _divergence(self, symptom: str) -> RunError:
        return RunError(
            f"training diverged by step {self.state.now.step:,}: {symptom}. The best model and earlier "
            "checkpoints are untouched; run again with a lower optimizer.learning_rate"
        )
