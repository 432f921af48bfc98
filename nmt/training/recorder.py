"""The first worker's extra duties: reporting, validating and saving."""

import logging
import math
import sys
from contextlib import nullcontext
from dataclasses import dataclass

import torch

from nmt.config.schema import Config
from nmt.run.metrics import Metrics
from nmt.run.state import RunState, Scores, Sums
from nmt.training.progress import Progress
from nmt.training.saver import Saver
from nmt.training.schedule import Elapsed, duration
from nmt.training.signals import StopRequest
from nmt.training.update import Updater
from nmt.training.validation import Pairs, Validator

log = logging.getLogger(__name__)

REHEARSE_ABOVE = 300  # seconds of training on a GPU


@dataclass
class Recorder:
    config: Config
    device: torch.device
    valid: Pairs
    validator: Validator
    metrics: Metrics
    saver: Saver
    progress: Progress

    def log_updates(self, now: Elapsed, share: float, before: Sums, after: Sums, rate: float) -> None:
        tokens, applied = after.tokens - before.tokens, after.applied - before.applied
        skipped = after.skipped - before.skipped
        # A skipped update adds tokens but no loss.
        loss = (after.loss - before.loss) / (tokens * applied / (applied + skipped)) if applied else math.nan
        speed = tokens / max(after.seconds - before.seconds, 1e-9)
        self.metrics.write(
            "train",
            now.step,
            epoch=now.epochs,
            seconds=now.seconds,
            loss=loss,
            learning_rate=rate,
            gradient_norm=(after.gradient_norm - before.gradient_norm) / applied if applied else math.nan,
            tokens_per_second=speed,
            tokens=after.tokens,
            skipped=after.skipped,
            peak_memory=peak_memory(self.device),
        )
        self.progress.report(now, share, loss, speed)
        if skipped:
            log.warning(
                "skipped %d of the last %d updates: NaN or infinite gradient", skipped, applied + skipped
            )
        self.saver.raise_failure()

    def log_estimate(self, now: Elapsed, share: float, updater: Updater) -> None:
        seconds = self.progress.seconds_left(now, share)
        log.info("Expected time: about %s more of training, plus validation", duration(seconds))
        if self.device.type == "cuda" and seconds > REHEARSE_ABOVE:
            # If validation does not fit in memory beside training, that must show now, not in hours.
            self.validator.load_weights(updater.averaged_weights(), now.step)
            self.validator.validate(self.valid)

    def validate(self, state: RunState, updater: Updater, stop: StopRequest) -> tuple[float, float]:
        """Returns BLEU and loss. On a CPU it can take minutes, so there a signal interrupts it."""
        weights = updater.averaged_weights()
        self.validator.load_weights(weights, state.now.step)
        with stop.interrupting() if self.device.type == "cpu" else nullcontext():
            bleu, loss, samples = self.validator.validate(self.valid)
        if not math.isfinite(loss):
            return bleu, loss
        now, scores = state.now, Scores(state.now.step, bleu, loss)
        best = scores.beats(state.best, self.config.validation.metric)
        self.saver.offer_model(weights, scores)
        self.metrics.write(
            "valid",
            now.step,
            epoch=now.epochs,
            seconds=now.seconds,
            loss=loss,
            bleu=bleu,
            best=best,
            samples=samples,
        )
        mark = " (best)" if best else ""
        log.info("Validation at step %s: BLEU %.2f, loss %.3f%s", f"{now.step:,}", bleu, loss, mark)
        return bleu, loss


def peak_memory(device: torch.device) -> int | None:
    """Bytes reserved on a GPU, else the process's largest resident size."""
    if device.type == "cuda":
        return torch.cuda.max_memory_reserved(device)
    if sys.platform == "win32":
        return None
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
