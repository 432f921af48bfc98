"""What a run's `train.log` tells a report: how the run ended, and its warnings, fit to be shared."""

import re
from pathlib import Path

from nmt.storage.run_folder import RunFolder

# Every start of a trainer logs `Training on`, so an end that is older than that does not count.
_EVENTS = {"Training on": "cut", "Finished after": "finished", "Stopped at": "stopped", "error: ": "failed"}
_ENTRY = re.compile(r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d (.*)", re.MULTILINE)
# Messages give users' text as Python quotes it, but for the headings of a sheet that is left out.
_QUOTED = re.compile(r"""(?<=, sheet ).*(?=\. That sheet)|(?<!\w)(['"])(?:\\.|(?!\1)[^\\])*\1""")
_BEFORE_A_PATH = re.compile(r"(?<=[ (])(?=/|\\\\|\w:[/\\])")


class LoggedRun:
    def __init__(self, folder: Path, with_text: bool) -> None:
        log = RunFolder(folder).log
        entries = _ENTRY.findall(log.read_text("utf-8", "replace")) if log.exists() else []
        events = [(_EVENTS[start], each) for each in entries for start in _EVENTS if each.startswith(start)]
        self.state, last = events[-1] if events else ("unknown", "")
        self.error = shareable(last.removeprefix("error: "), with_text) if self.state == "failed" else ""
        self.warnings: dict[str, list[str]] = {}  # those that differ only in their numbers are together
        for entry in dict.fromkeys(each for each in entries if each.startswith("warning: ")):
            warning = shareable(entry.removeprefix("warning: "), with_text)
            self.warnings.setdefault(re.sub(r"[\d,]", "", warning), []).append(warning)


def shareable(message: str, with_text: bool = False) -> str:
    """A folder's name may have spaces, so all goes from where a path can start to its last separator."""
    stretches = _BEFORE_A_PATH.split(message if with_text else _QUOTED.sub("[…]", message))
    return "".join(re.split(r"[/\\]", stretch)[-1] for stretch in stretches)
