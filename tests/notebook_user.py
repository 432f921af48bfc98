"""Runs the notebook in a real kernel beside a mock of Colab: once with the stop button, then in a new kernel.

python notebook_user.py NOTEBOOK WHEEL, in a folder with demo.tsv
"""

import os
import signal
import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

COLAB = """
import shutil, sys, types
from pathlib import Path

sys.modules["google.colab"] = colab = types.ModuleType("google.colab")
colab.drive = types.SimpleNamespace(mount=lambda path: Path(path).mkdir(exist_ok=True))
colab.files = types.SimpleNamespace(
    upload=lambda: {"demo.tsv": Path("demo.tsv").read_bytes()},
    download=lambda path: shutil.copy(path, "downloaded.zip"),
)
SETTINGS |= {"training.steps": 500, "model.width": 64, "model.dropout": 0, "model.word_dropout": 0}
"""


class User(NotebookClient):
    presses_stop = False

    def output(self, outputs, message, *others):
        if self.presses_stop and "Validation at step" in message["content"].get("text", ""):
            self.presses_stop = False
            os.kill(self.km.provisioner.pid, signal.SIGINT)
        return super().output(outputs, message, *others)


def run_all(path, wheel, presses_stop):
    notebook = nbformat.read(path, 4)
    nbformat.validate(notebook)
    notebook.cells[1].source += f"\nPROJECT = {wheel!r}{COLAB}"
    user = User(notebook, timeout=600)
    user.presses_stop = presses_stop
    try:
        user.execute()
    except CellExecutionError:
        if not presses_stop:
            raise
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def text_of(outputs):
    return "".join(output.get("text", "") + output.get("data", {}).get("text/html", "") for output in outputs)


if __name__ == "__main__":
    stopped = run_all(*sys.argv[1:], presses_stop=True)
    (error,) = [output for output in stopped if output.output_type == "error"]
    assert len(error.traceback) == 1 and "Stopped at step" in error.traceback[0], error.traceback
    assert "\r" in text_of(stopped) and "%|" in text_of(stopped), "no progress bar"
    Path("demo.tsv").unlink()  # the upload is on the drive
    resumed = text_of(run_all(*sys.argv[1:], presses_stop=False))
    for expected in ("agrees  Training", "Resuming from step", "Validation bleu", "&lt;svg"):
        assert expected in resumed, f"{expected!r} is not in {resumed}"
