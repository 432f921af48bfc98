import re
import shlex
import unicodedata
from pathlib import Path

import pytest

from nmt.cleaning import check
from nmt.cli.main import main
from nmt.corpus.synthetic import distinct_pairs
from nmt.training import start_up
from tests.cleaning.helpers import FINNISH, SOUND, changed, slipped, source, target, without
from tests.data.helpers import pairs_of, surveyed, two_files
from tests.training.helpers import RECIPE

LINES = (20, 170, 333, 590)
VALID = list(distinct_pairs(610)[600:])


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def findings(pairs, valid=VALID):
    found = surveyed(two_files(Path(), pairs), valid=two_files(Path(), valid, "valid"))
    return [line.strip() for warning in check.check_corpora(found) for line in warning.splitlines()[1:-1]]


def test_a_sound_corpus_gets_no_warning():
    assert findings(SOUND) == []


@pytest.mark.parametrize(
    ("fault", "damage"),
    [
        ("untranslated", lambda line: (source(line), source(line))),
        ("with their sides swapped", lambda line: (target(line), source(line))),
        ("in a third language", lambda line: (source(line), FINNISH[LINES.index(line)])),
        ("with markup", lambda line: (f"<b>{source(line)}</b>", target(line))),
        ("with a broken encoding", lambda line: (source(line), f"{target(line)} \ufffd")),
        ("duplicated", lambda line: SOUND[0]),
        ("also in the validation or test set", lambda line: VALID[LINES.index(line)]),
        (
            "in another Unicode form than the rest",
            lambda line: (source(line), unicodedata.normalize("NFD", target(line).replace("e", "é", 1))),
        ),
    ],
)
def test_a_fault_is_named_with_its_count_and_first_line(fault, damage):
    assert findings(changed({line: damage(line) for line in LINES})) == [f"4 {fault}; the first is line 20"]


def test_misaligned_pairs_are_counted():
    (finding,) = findings(changed({line: (source(line), target(line - 7)) for line in range(40, 600, 20)}))
    count, rest = finding.split(" ", 1)
    assert rest.startswith("misaligned; the first is line ") and int(rest.split()[-1]) in (40, 60)
    assert 25 <= int(count) <= 28


def test_a_shift_is_named_where_it_begins():
    (finding,) = findings(slipped(200, 400))
    words = r"(\d+) in shifted blocks; the first is line (\d+), where the source side has 1 line too many"
    assert list(map(int, re.fullmatch(words, finding).groups())) == pytest.approx([200, 200], abs=2)


def test_a_count_from_a_sample_says_how_large_the_sample_is(monkeypatch):
    monkeypatch.setattr(check, "SAMPLE_BYTES", 30_000)
    pairs = [pair[::-1] if at % 5 == 4 else pair for at, pair in enumerate(SOUND)]
    (warning,) = check.check_corpora(surveyed(two_files(Path(), pairs)))
    words = r"of (\d+) sampled from the 600 pairs .*\n  (\d+) with their sides swapped; the first is line 5\n"
    sampled, swapped = map(int, re.match(words, warning).groups())
    assert swapped / sampled == pytest.approx(0.2, abs=0.02)


def test_a_shift_late_in_a_corpus_shows_in_its_sample(monkeypatch):
    monkeypatch.setattr(check, "SAMPLE_BYTES", 30_000)
    assert "in shifted blocks" in findings(slipped(400, 600))[0]


def test_files_that_have_slipped_far_apart_are_named():
    pairs = [(source(line), target(line * 7 % 600 + 1)) for line in range(1, 601)]
    assert findings(pairs)[0] == "sides that fit no better than random lines would"


def train(pairs, *flags, name="train"):
    Path("tiny.yaml").write_text(RECIPE)
    two_files(Path(), VALID, "valid")
    files = [f"./{file}" for file in two_files(Path(), pairs, name)["files"]]
    held = ["--valid", "valid.en", "valid.de", "--test", "valid.en", "valid.de"]
    return main(["train", "tiny.yaml", "--train", *files, *held, "--out", "run", *flags])


@pytest.mark.parametrize("name", ["train", "-it's $(my) data"])
def test_the_command_in_a_dry_runs_warning_cleans_the_corpus_and_overwrites_nothing(capsys, name):
    Path("kept.tsv").write_text("mine")
    damaged = changed({line: (target(line), source(line)) for line in LINES} | {7: VALID[0]})
    assert train(damaged, "--dry-run", name=name) == 0
    command = "".join(capsys.readouterr()).split("To mend or remove them: ")[1].splitlines()[0]
    assert main(shlex.split(command)[1:]) == 0
    assert pairs_of("kept2.tsv") == without([7])
    assert Path("kept.tsv").read_text() == "mine"


def test_training_warns_and_still_keeps_every_pair():
    assert train(changed({line: (target(line), source(line)) for line in LINES})) == 0
    log = Path("run/train.log").read_text()
    assert "4 with their sides swapped; the first is line 20" in log
    assert "kept 600, dropped none" in log


def test_a_check_that_fails_is_reported_and_ends_no_run(monkeypatch):
    monkeypatch.setattr(start_up, "check_corpora", lambda *_: 1 / 0)
    assert train(SOUND[:40]) == 0
    assert "the corpora could not be checked" in Path("run/train.log").read_text()
