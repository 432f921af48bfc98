import re
from pathlib import Path

import pytest

import serving
from tests.scoring.helpers import write

MODEL = Path(__file__).parents[1] / "fixtures" / "stored" / "8012cf0" / "cpu_recipe" / "run" / "best"
LINES = ["Ein Hund läuft über eine grüne Wiese.", "Ein Kind.", "Zwei Frauen lachen."]


def table(tmp_path, capsys, *flags):
    serving.main([str(MODEL), str(write(tmp_path / "source", LINES)), *flags])
    return capsys.readouterr().out


@pytest.mark.slow
def test_each_measure_is_reported(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(serving, "ROUNDS", 1)
    printed = table(tmp_path, capsys, "--lines=200", "--seconds=0.1", "--requests=100")
    assert "| 200 of 200 |" in printed and " 0 failed" in printed
    assert "One client waits longer by" in printed and "of 100 requests" in printed


@pytest.mark.long
def test_memory_stays_flat_over_100_000_requests(tmp_path, capsys):
    sizes = [float(size) for size in re.findall(r"\d+\.\d", table(tmp_path, capsys, "--measures", "memory"))]
    assert max(sizes[-9:]) - sizes[-9] < 5
