"""The translation benchmark, with this checkout as its own rival. The peers are not installed here."""

import sys
from pathlib import Path

import pytest

import nmt
import translation_speed
from contest.untrained_peers import MARIAN_BATCH, marian_length_factor
from harness.report import exit_status
from tests.scoring.helpers import write

MODEL = Path(__file__).parents[1] / "fixtures" / "stored" / "8012cf0" / "cpu_recipe" / "run" / "best"
LINES = ["Ein Hund läuft über eine grüne Wiese.", "Ein Kind.", "Zwei Frauen lachen."]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    def run(*flags):
        words = [MODEL, write(tmp_path / "source", LINES), "--device", "cpu", *flags]
        monkeypatch.setattr(sys, "argv", ["benchmark", *map(str, words)])
        return exit_status(translation_speed.main), *capsys.readouterr()

    return run


@pytest.mark.slow
def test_each_checkout_is_timed_and_its_lines_are_scored_in_their_own_order(run, tmp_path):
    own = write(tmp_path / "own", nmt.Translator.load(MODEL, device="cpu").translate(LINES, beam=5, raw=True))
    status, table, _ = run("--ref", own, "--against", Path(nmt.__file__).parents[1])
    rows = [line.split(" | ") for line in table.splitlines() if " | default | " in line]
    assert (status, [row[6] for row in rows]) == (0, ["100.00", "100.00"])
    assert table.count("kept in 5 of 5") == 2 and table.count("Launch to first translation") == 3


def test_references_of_another_length_are_refused(run, tmp_path):
    status, _, error = run("--ref", write(tmp_path / "short", LINES[:2]))
    assert status == 2 and "has 3 lines, and --ref has 2" in error


def test_marians_limit_counts_the_longest_source_of_each_batch():
    sources = [3] * MARIAN_BATCH + [1] * (MARIAN_BATCH - 1) + [7]
    assert 1.875 < marian_length_factor([sources], wanted=(8 + 16) * MARIAN_BATCH) <= 2
