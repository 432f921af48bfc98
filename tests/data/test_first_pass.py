import csv
import unicodedata
from itertools import chain

import pytest

from nmt.errors import UsageError
from tests.cleaning.helpers import SOUND, changed, source, target, without
from tests.data.helpers import surveyed, two_files, write

VALID = [("The last one is new.", "Der letzte ist neu.")]
LINES = range(10, 600, 7)


def trained_on(found):
    corpora = range(len(found.corpora.train))
    return [pair for index in corpora for pair in chain(*found.training_blocks(index, ""))]


def cleaned(folder, pairs, valid=VALID, **settings):
    return surveyed(two_files(folder, pairs), valid=two_files(folder, valid, "valid"), **settings)


def garbled(text):
    return text.encode().decode("latin-1")


@pytest.mark.parametrize(
    ("mend", "damage"),
    [
        ("swapped", lambda line: (target(line), source(line))),
        ("encoding", lambda line: (source(line), garbled(target(line)))),
        ("markup", lambda line: (f"<i>{source(line)}</i>", target(line))),
        ("Unicode form", lambda line: (source(line), unicodedata.normalize("NFD", target(line)))),
    ],
)
def test_what_is_certain_is_mended_and_counted(tmp_path, mend, damage):
    pairs = changed({line: damage(line) for line in LINES})
    found = cleaned(tmp_path, pairs)
    assert trained_on(found) == SOUND
    assert found.findings.train[0].mended == {mend: len(set(pairs) - set(SOUND))}
    assert trained_on(cleaned(tmp_path, pairs, clean=False)) != SOUND


def test_a_lost_line_costs_one_pair(tmp_path):
    sources, targets = zip(*SOUND, strict=True)
    pairs = list(zip(sources[:-1], targets[:200] + targets[201:], strict=True))
    kept = trained_on(cleaned(tmp_path, pairs))
    assert set(kept) <= set(SOUND) and len(kept) >= len(SOUND) - 3


def test_copies_go_but_a_name_or_a_label_may_be_the_same_on_both_sides(tmp_path):
    same = [("Berlin", "Berlin"), ("OK", "OK"), ("New York Times", "New York Times"), ("%s: %d", "%s: %d")]
    found = cleaned(tmp_path, changed({line: (source(line), source(line)) for line in LINES}) + same)
    assert trained_on(found) == without(LINES) + same
    assert found.findings.train[0].removed == {"untranslated": len(LINES)}


@pytest.mark.parametrize(
    "disguise",
    [str, str.upper, lambda text: text.replace(" ", "  ").replace(".", " ."), "<b>{}</b>".format],
)
@pytest.mark.parametrize("purpose", ["valid", "test"])
def test_scored_sources_leave_in_any_spelling(tmp_path, disguise, purpose):
    scored = two_files(tmp_path, [(disguise(source(line)), "Anders.") for line in LINES], "scored")
    sets = {"valid": two_files(tmp_path, VALID, "valid"), purpose: scored}
    assert trained_on(surveyed(two_files(tmp_path, SOUND), **sets)) == without(LINES)


@pytest.mark.parametrize("disguise", [garbled, lambda text: unicodedata.normalize("NFD", text)])
def test_a_scored_source_leaves_though_it_is_mended(tmp_path, disguise):
    pair = disguise("The café is closed."), "Das Café ist zu."
    assert trained_on(cleaned(tmp_path, [*SOUND, pair], valid=[pair])) == SOUND


def test_a_second_corpus_that_runs_backwards_is_turned_round(tmp_path):
    table = write(tmp_path / "more.tsv", "".join(f"{right}\t{left}\n" for left, right in SOUND[500:]))
    valid = two_files(tmp_path, VALID, "valid")
    assert trained_on(surveyed(two_files(tmp_path, SOUND[:500]), {"files": [table]}, valid=valid)) == SOUND


def test_a_term_list_is_learned_from_but_never_held_out(tmp_path):
    terms = [
        (f"term{letter}{other}", f"Wort{other}{letter}") for letter in "abcdefghij" for other in "klmnopqrst"
    ]
    found = surveyed(two_files(tmp_path, SOUND), two_files(tmp_path, terms, "terms"))
    assert set(terms) <= set(trained_on(found))
    assert {(each.source, each.target) for each in found.findings.valid} < set(SOUND)


def test_validating_on_the_training_data_is_refused_with_the_way_out(tmp_path):
    with pytest.raises(UsageError, match=r"600 also in validation or test.*data.clean=false"):
        cleaned(tmp_path, SOUND, valid=SOUND)


def test_a_run_keeps_the_rejected_pairs_and_goes_on_with_the_rest(tiny, capsys, monkeypatch):
    pairs = changed({line: (source(line), source(line)) for line in LINES})
    data = "--train", *two_files(tiny.folder, pairs, "a")["files"], "data.test=null", "data.valid=null"
    assert tiny.train(*data, "--steps", 2, "training.ranking=false") == 0
    assert f"{len(LINES)} untranslated" in capsys.readouterr().err
    with (tiny.run / "data/rejected.tsv").open(encoding="utf-8-sig", newline="") as file:
        assert [int(row["line"]) for row in csv.DictReader(file, delimiter="\t")] == list(LINES)
    kept = (tiny.run / "data/kept.txt").read_bytes()
    monkeypatch.setattr("nmt.data.first_pass.Cleaner", None)  # a later cleaner might decide otherwise
    monkeypatch.setattr("nmt.data.survey.READERS", 1000)
    assert tiny.train(*data, "--steps", 4, "training.ranking=false") == 0
    assert (tiny.run / "data/kept.txt").read_bytes() == kept
