"""Progress on stderr: one bar in a terminal or a notebook, plain lines elsewhere."""

import logging

from tqdm import tqdm

from nmt.storage.log import RunLog
from nmt.storage.state import Elapsed
from nmt.system.terminal import can_redraw
from nmt.training.schedule import duration

log = logging.getLogger(__name__)

REDRAW_SECONDS = 0.25
LAYOUT = "{percentage:3.0f}%|{bar}| {desc}"


class ProgressBar:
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
