import gzip
import os

import pytest

from nmt.config.schema import DataConfig
from nmt.data.survey import survey
from nmt.errors import UsageError
from tests.data.helpers import PAIRS, pairs_of, surveyed, two_files, write


def test_stray_line_separators_do_not_misalign_two_files(tmp_path):
    files = write(tmp_path / "a.en", "a\rb\nc\n"), write(tmp_path / "a.de", "x\r\ny\u2028z\r\n")
    assert pairs_of(*files) == [("a\rb", "x"), ("c", "y\u2028z")]


@pytest.mark.parametrize(
    "source", ["\ufeffa\nb\n", "a\nb", "a\nb\n\n \n\n", "a\r\nb\r\n", "a\rb\r", " a \nb\t\n"]
)
def test_a_file_as_really_saved_reads_like_the_clean_one(tmp_path, source):
    files = write(tmp_path / "a.en", source), write(tmp_path / "a.de", "x\ny\n\n")
    assert pairs_of(*files) == [("a", "x"), ("b", "y")]


@pytest.mark.parametrize(("source", "target"), [(3, 2), (2, 5), (0, 2)])
def test_unequal_files_are_refused_with_both_names_and_counts(tmp_path, source, target):
    files = write(tmp_path / "a.en", "yes\n" * source), write(tmp_path / "a.de", "ja\n" * target)
    with pytest.raises(UsageError, match=rf"a\.en has {source} lines but .*a\.de has {target};"):
        surveyed({"files": files})


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ([], "no pair with text on both sides"),
        ([("a", ""), ("", "b")], "no pair with text on both sides"),
        ([("a", "b"), ("a", "c")], "give --valid"),
        ([(f"{n} " * 300, "b") for n in range(10)], "all 10 pairs .* too long"),
    ],
)
def test_a_corpus_that_can_give_nothing_is_refused(tmp_path, pairs, message):
    with pytest.raises(UsageError, match=message):
        surveyed(two_files(tmp_path, pairs))


def test_missing_files_folders_and_missing_data_are_named(tmp_path):
    with pytest.raises(UsageError, match="absent.tsv: no such file"):
        surveyed({"files": [str(tmp_path / "absent.tsv")]})
    with pytest.raises(UsageError, match="holds no corpus"):
        surveyed({"files": [str(tmp_path)]})
    with pytest.raises(UsageError, match="no training data"):
        surveyed()
    with pytest.raises(UsageError, match="only one of them"):
        surveyed(two_files(tmp_path, PAIRS), synthetic=10)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_refused_instead_of_waited_on(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(UsageError, match="is a pipe"):
        surveyed({"files": [str(tmp_path / "pipe")]})


@pytest.mark.parametrize(
    ("source", "target", "langs"),
    [
        ("train.de", "train.en", ("de", "en")),
        ("Books.de-en.EN.txt", "Books.de-en.DE.txt", ("en", "de")),
        ("a.zh-CN", "a.bem", ("zh-CN", "bem")),
        ("train_fr.txt", "english.txt", ("fr", "en")),
        ("train.src", "train.tgt", ("src", "tgt")),
        ("one.txt", "two.txt", ("src", "tgt")),
    ],
)
def test_languages_come_from_the_names_unless_given(tmp_path, source, target, langs):
    corpus = {"files": [write(tmp_path / source, "a\nb\n"), write(tmp_path / target, "x\ny\n")]}
    assert surveyed(corpus).langs == langs
    assert surveyed(corpus, langs=("no", "Japanese")).langs == ("no", "ja")


def test_other_files_follow_the_first_corpuss_direction(tmp_path):
    valid = {"files": [write(tmp_path / "valid.csv", "fr,de,en\noui,ja,yes\n")]}
    example = surveyed(two_files(tmp_path, PAIRS), valid=valid).findings.valid[0]
    assert (example.source, example.target) == ("yes", "ja")


def test_files_given_the_wrong_way_round_are_turned_or_refused(tmp_path):
    corpus, valid = two_files(tmp_path, PAIRS), two_files(tmp_path, PAIRS[:3], "valid")
    found = surveyed(corpus, valid={"files": valid["files"][::-1]}).findings
    assert [(each.source, each.target) for each in found.valid] == PAIRS[:3] and not found.warnings
    with pytest.raises(UsageError, match="is en to de, but --langs is de en"):
        surveyed(corpus, langs=("de", "en"))


def test_the_fingerprint_follows_the_content_not_the_files(tmp_path):
    first = surveyed(two_files(tmp_path, PAIRS)).fingerprint
    packed = gzip.compress("".join(f"{source}\t{target}\r\n" for source, target in PAIRS).encode())
    assert surveyed({"files": [write(tmp_path / "same.tsv.gz", packed)]}, seed=2).fingerprint == first
    assert surveyed(two_files(tmp_path, [*PAIRS[:-1], (PAIRS[-1][0], "Anders.")])).fingerprint != first
    assert surveyed(two_files(tmp_path, PAIRS, tag="<bt>")).fingerprint != first


def test_the_held_out_pairs_do_not_depend_on_order_and_are_not_just_the_first(tmp_path):
    forward, backward = (surveyed(two_files(tmp_path, pairs)) for pairs in (PAIRS, PAIRS[::-1]))
    assert forward.findings.valid == backward.findings.valid
    places = [PAIRS.index((example.source, example.target)) for example in forward.findings.valid]
    assert len(places) == 10 and min(places) < 100 < max(places)
    assert forward.pairs == 190
    assert len(surveyed(two_files(tmp_path, PAIRS), holdout=3).findings.valid) == 3


def test_validation_text_needs_a_tag_that_was_trained(tmp_path):
    corpora = two_files(tmp_path, PAIRS, tag="<a>"), two_files(tmp_path, PAIRS, "more", tag="<b>")
    valid = two_files(tmp_path, PAIRS[:3], "valid")
    assert surveyed(corpora[0], valid=valid).findings.valid[0].tag == "<a>"
    with pytest.raises(UsageError, match=r"needs a `tag`.*<a>, <b>"):
        surveyed(*corpora, valid=valid)
    with pytest.raises(UsageError, match="must be one word"):
        surveyed(two_files(tmp_path, PAIRS, tag="to German"))


def test_the_synthetic_sets_are_disjoint():
    found = survey(DataConfig(synthetic=500), seed=1)
    train = {source for block in found.training_blocks(0, "") for source, _ in block}
    valid, test = (
        {example.source for example in examples} for examples in (found.findings.valid, found.findings.test)
    )
    assert (len(train), len(valid), len(test), len(train | valid | test)) == (500, 200, 200, 900)
    assert found.langs == ("en", "de")
