from pathlib import Path

import pytest

from nmt.cli.main import main
from tests.model.helpers import save_model
from tests.search.helpers import learned_model, translator_of

SOURCES, TARGETS = ["hund rot", "hund rot", ""], ["dog red", "red dog cat", ""]
COMMAND = ["score", "model", "--src", "a.de", "--tgt", "a.en", "--device", "cpu"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_model(learned_model(), Path("model"))
    Path("a.de").write_text("\n".join(SOURCES) + "\n")
    Path("a.en").write_text("\n".join(TARGETS) + "\n")


def test_each_pair_gets_its_log_probability_and_the_right_one_the_higher(capsys):
    assert main(COMMAND) == 0
    scores = [float(line) for line in capsys.readouterr().out.splitlines()]
    expected = [score.log_probability for score in translator_of(learned_model()).score(SOURCES, TARGETS)]
    assert scores == pytest.approx(expected, abs=1e-4)
    assert scores[0] > -1 > scores[1]

    assert main([*COMMAND, "--per-piece", "-o", "scores"]) == 0
    means = [float(line) for line in Path("scores").read_text().splitlines()]
    assert means == pytest.approx([scores[0] / 3, scores[1] / 4, scores[2]], abs=1e-4)


def test_unequal_files_are_refused_with_both_names_and_counts(capsys):
    Path("a.en").write_text("dog\nred\n")
    assert main([*COMMAND, "-o", "scores"]) == 2
    assert capsys.readouterr() == ("", "error: a.de has 3 lines, but a.en has 2\n")
    assert not Path("scores").exists()
