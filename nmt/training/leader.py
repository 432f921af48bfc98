"""What only the first worker does: it validates, shows the progress, and writes the run folder."""

import logging
import math
from contextlib import ExitStack, suppress

import torch
from tqdm import tqdm

from nmt.data.prepare import PreparedData
from nmt.scoring import SCORE_NAMES
from nmt.storage.checkpoints import CheckpointHeader
from nmt.storage.log import RunLog
from nmt.storage.metrics import MetricsRow, MetricsWriter
from nmt.storage.model_folder import TrainedModel, load_model
from nmt.storage.saver import Saver
from nmt.storage.state import Elapsed, Scores, Sums
from nmt.system.devices import peak_memory
from nmt.system.terminal import can_redraw
from nmt.training.fine_tuning.forgetting import report_forgetting
from nmt.training.outcome import rank_and_score
from nmt.training.run_setup import Setup
from nmt.training.schedule import Schedule, duration
from nmt.training.signals import Interrupted, StopRequest
from nmt.training.update import Updater
from nmt.training.validation import Validator, described

log = logging.getLogger(__name__)

REHEARSE_ABOVE = 300  # seconds of training on a GPU
REDRAW_SECONDS = 0.25
LAYOUT = "{percentage:3.0f}%|{bar}| {desc}"


class Leader:
    def __init__(
        self,
        setup: Setup,
        data: PreparedData,
        model: TrainedModel,
        device: torch.device,
        stop: StopRequest,
        run_log: RunLog,
    ) -> None:
        self._setup, self._data, self._model, self._device = setup, data, model, device
        self._stop, self._run_log = stop, run_log
        self._config, self._state, self._schedule = setup.config, setup.state, Schedule(setup.config)
        self._metric = setup.config.validation.score_name
        self._parameters = sum(weight.numel() for weight in model.network.parameters())
        self._parent_score = self._score_parent()
        self._validator = Validator(model, setup, device)

    def _score_parent(self) -> float | None:
        """Its card has a score too, but that may have been made in another way than this run's will be."""
        parent, pairs = self._setup.parent, self._data.old_valid
        if not parent or not pairs:
            return None
        if self._setup.found.corpora.train[0].is_auto_tagged and not parent.model.card.directions:
            pairs = [(source.removeprefix(f"{self._model.tag} "), target) for source, target in pairs]
        score = Validator(parent.model, self._setup, self._device).score(pairs)
        log.info(f"Before fine-tuning: old validation {SCORE_NAMES[self._metric]} {score:.2f}")
        return score

    def begin(self, updater: Updater, resources: ExitStack) -> None:
        """From here on the folder changes."""
        setup, folder, config, state = self._setup, self._setup.folder, self._config, self._state
        self._optimizer, model = updater.optimizer, self._model
        folder.begin(config)
        self._run_log.start_writing(folder.log)
        events = folder.tensorboard if config.training.tensorboard else None
        self._metrics = MetricsWriter(folder.metrics, state.metrics_size, state.now.step, events)
        resources.callback(self._metrics.close)
        header = CheckpointHeader(
            config=config, card=model.card, fingerprints=setup.fingerprints, state=state, recipe=setup.recipe
        )
        self._saver = Saver(folder, header, model, self._metrics)
        resources.callback(self._saver.close)
        if setup.checkpoint:
            self._saver.set_aside_damaged(setup.checkpoint)
        self.bar = ProgressBar(self._run_log, state.now, self._schedule.progress(state.now))
        resources.callback(self.bar.close)
        if state.now.step == 0:
            name = torch.cuda.get_device_name(self._device) if self._device.type == "cuda" else "cpu"
            path = updater.backend.description
            row = MetricsRow(kind="start", step=0, parameters=self._parameters, device=name, path=path)
            if self._parent_score is not None:
                row.old_metric, row.old_score = self._metric, self._parent_score
            self._metrics.write(row)

    def log_updates(self, before: Sums, after: Sums, rate: float, share: float) -> None:
        tokens, applied = after.tokens - before.tokens, after.applied - before.applied
        skipped = after.skipped - before.skipped
        # A skipped update adds tokens but no loss.
        loss = (after.loss - before.loss) / (tokens * applied / (applied + skipped)) if applied else math.nan
        speed, now = tokens / max(after.seconds - before.seconds, 1e-9), self._state.now
        row = MetricsRow(
            kind="train",
            step=now.step,
            epoch=now.epochs,
            seconds=now.seconds,
            loss=loss,
            learning_rate=rate,
            gradient_norm=(after.gradient_norm - before.gradient_norm) / applied if applied else None,
            tokens_per_second=speed,
            tokens=after.tokens,
            skipped=after.skipped,
            peak_memory=peak_memory(self._device),
        )
        self._metrics.write(row)
        self.bar.report(now, share, loss, speed)
        if skipped:
            log.warning(
                f"skipped {skipped} of the last {applied + skipped} updates: NaN or infinite gradient"
            )
        self._saver.raise_failure()

    def estimate(self, share: float) -> None:
        seconds = self.bar.seconds_left(self._state.now, share)
        log.info("Expected time: about %s more of training, plus validation", duration(seconds))
        if self._device.type == "cuda" and seconds > REHEARSE_ABOVE:
            with suppress(Interrupted):
                self._score_average()  # if it does not fit in memory, that must show now

    def validate(self) -> MetricsRow | None:
        """None if a signal cut it short."""
        with suppress(Interrupted):
            row, old_valid = self._score_average(), self._data.old_valid
            if old_valid == self._data.valid:
                row.old_metric, row.old_score = self._metric, getattr(row, self._metric)
            elif old_valid:
                with self._stop.interrupting():
                    row.old_metric, row.old_score = self._metric, self._validator.score(old_valid)
            return row
        return None

    def record_validation(self, row: MetricsRow, scores: Scores, is_best: bool) -> None:
        # After a crash the model on disk can be newer, and better, than any that the state knows.
        if scores.beats(self._saver.shipped, self._config.validation.metric):
            self._saver.save_model(self._optimizer.by_name(self._optimizer.average), scores)
        row.epoch, row.seconds, row.best = self._state.now.epochs, self._state.now.seconds, is_best
        self._metrics.write(row)
        line = f"Validation at step {row.step:,}: {described(row, self._metric)}, loss {row.loss:.3f}"
        if is_best:
            line += " (best)"
        if row.old_score is not None:
            line += f"; old validation {SCORE_NAMES[self._metric]} {row.old_score:.2f}"
        log.info(line)

    def save_checkpoint(self) -> None:
        self._saver.save_checkpoint(self._state, self._optimizer.named_state())

    def finish(self, was_stopped: bool) -> None:
        """Waits for the disk, and ranks and tests the best model of a run that has ended."""
        self.bar.close()
        self._saver.wait()
        now, best, folder, test = self._state.now, self._saver.shipped, self._setup.folder, self._data.test
        if was_stopped or best is None:
            return
        ending = self._schedule.ending(self._state)
        log.info(
            f"Finished after {now.step:,} updates and {duration(now.seconds)} of training: the run {ending}"
        )
        validator, translator = self._validator, None
        with self._stop.interrupting():
            if self._config.training.ranking:
                translator = rank_and_score(self._setup, self._data, self._device)
            elif test and validator.step != best.step:
                validator.load_weights(load_model(folder.best).network.weights(), best.step)
            row = validator.test(test, now.step, translator) if test else None
        if self._data.old_valid:
            report_forgetting(folder)
        if row:
            self._metrics.write(row)
            self._run_log.write(f"Test: {described(row, self._metric)}")

    def _score_average(self) -> MetricsRow:
        self._validator.load_weights(self._optimizer.by_name(self._optimizer.average), self._state.now.step)
        with self._stop.interrupting():  # validation can outlast a scheduler's patience
            return self._validator.validate(self._data.valid)


class ProgressBar:
    """On stderr: one bar in a terminal or a notebook, plain lines elsewhere."""

    def __init__(self, run_log: RunLog, start: Elapsed, start_share: float) -> None:
        self._run_log = run_log
        self._start, self._start_share = start, start_share
        self._first_step = start.step + 1
        self._drawn = start.seconds
        self._figures = ""
        done, hidden = min(start_share, 1.0), not can_redraw()
        self._bar = tqdm(total=1.0, initial=done, bar_format=LAYOUT, dynamic_ncols=True, disable=hidden)

    def seconds_left(self, now: Elapsed, share: float) -> float:
        """At the pace of this sitting, without validations."""
        done = max(share - self._start_share, 1e-12)
        return (now.seconds - self._start.seconds) * max(1 - share, 0) / done

    def advance(self, now: Elapsed, share: float) -> None:
        if now.step == self._first_step:  # that update paid one-off costs, so the pace is taken after it
            self._start, self._start_share = now, share
        if now.seconds - self._drawn >= REDRAW_SECONDS:
            self._draw(now, share)

    def report(self, now: Elapsed, share: float, loss: float, tokens_per_second: float) -> None:
        self._figures = f"loss {loss:.3f}, {tokens_per_second:,.0f} tokens/s, "
        line = f"Step {now.step:,}, epoch {now.epochs:.2f}: {self._status(now, share)}"
        if self._bar.disable:
            log.info("%s", line)
        else:
            self._run_log.write(line)
            self._draw(now, share)

    def close(self) -> None:
        self._bar.close()

    def _status(self, now: Elapsed, share: float) -> str:
        return f"{self._figures}{duration(self.seconds_left(now, share))} left"

    def _draw(self, now: Elapsed, share: float) -> None:
        self._drawn = now.seconds
        self._bar.n = min(share, 1.0)
        self._bar.set_description_str(f"step {now.step:,}, {self._status(now, share)}")
