"""What only the first worker does: it validates, shows the progress, and writes the run folder."""

import logging
import math
from contextlib import ExitStack, suppress

import torch

from nmt.scoring import SCORE_NAMES
from nmt.storage.checkpoints import CheckpointHeader
from nmt.storage.metrics import MetricsRow, MetricsWriter
from nmt.storage.model_folder import TrainedModel, load_model
from nmt.storage.saver import Saver
from nmt.storage.state import Scores, Sums
from nmt.system.devices import peak_memory
from nmt.training.components import Components
from nmt.training.fine_tuning.forgetting import report_forgetting
from nmt.training.outcome import rank_and_score
from nmt.training.progress_bar import ProgressBar
from nmt.training.schedule import Schedule, duration
from nmt.training.signals import Interrupted
from nmt.training.update import Updater
from nmt.training.validation import Validation, Validator, described

log = logging.getLogger(__name__)

REHEARSE_ABOVE = 300  # seconds of training on a GPU


class Leader:
    def __init__(self, run: Components, model: TrainedModel, parameters: int, device: torch.device) -> None:
        self._run, self._model, self._parameters, self._device = run, model, parameters, device
        self._config, self._state = run.setup.config, run.setup.state
        self._schedule, self._validation = Schedule(self._config), self._config.validation
        self._parent_score = self._score_parent()
        self._validator = Validator(model, self._config, device, run.scorer)

    def _score_parent(self) -> float | None:
        """Its card has a score too, but that may have been made in another way than this run's will be."""
        run, parent = self._run, self._run.setup.parent
        if not parent or not run.data.old_valid:
            return None
        pairs = run.data.old_valid
        if run.setup.found.corpora.train[0].is_auto_tagged and not parent.model.card.directions:
            pairs = [(source.removeprefix(f"{self._model.tag} "), target) for source, target in pairs]
        score = Validator(parent.model, self._config, self._device, run.scorer).score(pairs)
        log.info(f"Before fine-tuning: old validation {SCORE_NAMES[self._validation.score_name]} {score:.2f}")
        return score

    def begin(self, updater: Updater, resources: ExitStack) -> None:
        """From here on the folder changes."""
        setup, folder, config, state = self._run.setup, self._run.folder, self._config, self._state
        self._optimizer, model = updater.optimizer, self._model
        folder.begin(config)
        self._run.run_log.start_writing(folder.log)
        events = folder.tensorboard if config.training.tensorboard else None
        self._metrics = MetricsWriter(folder.metrics, state.metrics_size, state.now.step, events)
        resources.callback(self._metrics.close)
        header = CheckpointHeader(
            config=config, card=model.card, fingerprints=setup.fingerprints, state=state, recipe=setup.recipe
        )
        self._saver = Saver(folder, header, model.vocabulary, dict(model.notes), self._metrics)
        resources.callback(self._saver.close)
        if setup.checkpoint:
            self._saver.set_aside_damaged(setup.checkpoint)
        self.bar = ProgressBar(self._run.run_log, state.now, self._schedule.progress(state.now))
        resources.callback(self.bar.close)
        if state.now.step == 0:
            name = torch.cuda.get_device_name(self._device) if self._device.type == "cuda" else "cpu"
            path = updater.backend.description
            row = MetricsRow(kind="start", step=0, parameters=self._parameters, device=name, path=path)
            self._metrics.write(row.with_old_score(self._parent_score, config.validation.score_name))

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

    def validate(self) -> Validation | None:
        """None if a signal cut it short."""
        with suppress(Interrupted):
            found, old_valid = self._score_average(), self._run.data.old_valid
            if old_valid == self._run.data.valid:
                return found._replace(old_score=found.others.get(self._validation.score_name, found.bleu))
            with self._run.stop.interrupting():
                return found._replace(old_score=self._validator.score(old_valid) if old_valid else None)
        return None

    def record_validation(self, found: Validation, scores: Scores, is_best: bool) -> None:
        # After a crash the model on disk can be newer, and better, than any that the state knows.
        if scores.beats(self._saver.shipped, self._validation.metric):
            self._saver.save_model(self._optimizer.by_name(self._optimizer.average), scores)
        now, shown = self._state.now, self._validation.score_name
        row = MetricsRow(kind="valid", step=now.step, epoch=now.epochs, seconds=now.seconds, best=is_best)
        measured = {"bleu": found.bleu, "loss": found.loss, "samples": found.samples, **found.others}
        row = (
            row.model_copy(update=measured)
            .with_old_score(found.old_score, shown)
            .with_directions(found.directions)
        )
        self._metrics.write(row)
        line = f"Validation at step {now.step:,}: {described(row, shown)}, loss {found.loss:.3f}"
        if is_best:
            line += " (best)"
        if found.old_score is not None:
            line += f"; old validation {SCORE_NAMES[shown]} {found.old_score:.2f}"
        log.info(line)

    def save_checkpoint(self) -> None:
        self._saver.save_checkpoint(self._state, self._optimizer.named_state())

    def finish(self, was_stopped: bool) -> None:
        """Waits for the disk, and ranks and tests the best model of a run that has ended."""
        self.bar.close()
        now, best, test = self._state.now, self._saver.shipped, self._run.data.test
        if was_stopped or best is None:
            self._saver.wait()
            return
        ending = self._schedule.ending(self._state)
        log.info(
            f"Finished after {now.step:,} updates and {duration(now.seconds)} of training: the run {ending}"
        )
        self._saver.wait()
        run, validator, translator = self._run, self._validator, None
        with self._run.stop.interrupting():
            if self._config.training.ranking:
                translator = rank_and_score(run, self._device)
            elif test and validator.step != best.step:
                validator.load_weights(load_model(run.folder.best).network.weights(), best.step)
            row = validator.test(test, now.step, translator) if test else None
        if run.data.old_valid:
            report_forgetting(run.folder)
        if row:
            self._metrics.write(row)
            run.run_log.write(f"Test: {described(row, self._validation.score_name)}")

    def _score_average(self) -> Validation:
        self._validator.load_weights(self._optimizer.by_name(self._optimizer.average), self._state.now.step)
        with self._run.stop.interrupting():  # validation can outlast a scheduler's patience
            return self._validator.validate(self._run.data.valid)
