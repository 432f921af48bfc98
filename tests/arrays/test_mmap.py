import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from nmt.arrays.store import mapped
from nmt.data.summary import DataSummary
from tests.training.helpers import write_pairs

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc, and calls ulimit")


def test_an_array_holds_no_descriptor_and_is_mapped_as_long_as_a_view_of_it_lives(tmp_path):
    path = tmp_path / "numbers"
    np.arange(5000, dtype="<u2").tofile(path)
    view = mapped(path, np.dtype("<u2"))[4998:]
    assert path not in [each.resolve() for each in Path("/proc/self/fd").iterdir()]
    assert view.tolist() == [4998, 4999] and not view.flags.writeable
    assert str(path) in Path("/proc/self/maps").read_text()
    del view
    assert str(path) not in Path("/proc/self/maps").read_text()


@pytest.mark.long
def test_a_thousand_corpora_train_and_resume_with_256_open_files(tiny):
    (folder := tiny.folder / "corpora").mkdir()
    for number in range(1000):
        write_pairs(folder / f"part{number}", 4, seed=number)
    for steps in (3, 6):
        command = tiny.command("--train", folder, "--langs", "de", "en", "--steps", steps)
        limited = ["sh", "-c", 'ulimit -n 256 && exec "$@"', "sh", sys.executable, "-m", "nmt", *command]
        done = subprocess.run(limited, cwd=Path(__file__).parents[2], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr[-2000:]
    assert "Resuming from step 3" in done.stderr
    assert len(DataSummary.model_validate_json((tiny.run / "data/summary.json").read_bytes()).corpora) == 1000
