import pytest

from nmt.errors import UsageError
from tests.data.helpers import PAIRS, surveyed, two_files, write


def warnings_of(*corpora, **settings):
    return "\n".join(surveyed(*corpora, **settings).findings.warnings)


def test_one_file_given_twice_draws_a_warning_with_the_count(tmp_path):
    corpus = two_files(tmp_path, PAIRS)
    twice = {"files": corpus["files"][:1] * 2}
    assert "in all 200 pairs the target is the source" in warnings_of(twice, clean=False)
    with pytest.raises(UsageError, match=r"no pair of .* is left \(200 untranslated\).*data.clean=false"):
        warnings_of(twice)
    assert "is given twice: its 200 pairs" in warnings_of(corpus, two_files(tmp_path, PAIRS, "copy"))
    assert not warnings_of(corpus, corpus | {"tag": "<formal>"})


@pytest.mark.parametrize("has_valid", [False, True])
def test_without_cleaning_a_test_set_that_is_in_the_training_data_draws_a_warning(tmp_path, has_valid):
    sets = {"valid": two_files(tmp_path, PAIRS[-3:], "valid") if has_valid else None, "clean": False}
    corpus, test = two_files(tmp_path, PAIRS[:100]), two_files(tmp_path, PAIRS[96:110], "test")
    assert warnings_of(corpus, test=test, **sets).startswith("4 of 14 test sources are also in the training")
    assert not warnings_of(corpus, test=two_files(tmp_path, PAIRS[100:110], "test"), **sets)


def test_different_target_languages_need_tags(tmp_path):
    german, french = two_files(tmp_path, PAIRS), {"files": [write(tmp_path / "a.csv", "en,fr\nYes.,Oui.\n")]}
    assert not warnings_of(german, french)  # they get their tags
    assert "with no tag have different target languages: de in" in warnings_of(
        german, french, language_tags=()
    )
    assert "with the same tag, <a>, have" in warnings_of(german | {"tag": "<a>"}, french | {"tag": "<a>"})
    assert not warnings_of(german | {"tag": "<2de>"}, french | {"tag": "<2fr>"})
    assert not warnings_of(german, {"files": [write(tmp_path / "b.csv", "fr,de-AT\nOui.,Ja.\n")]})


def test_files_named_for_other_languages_draw_a_warning(tmp_path):
    corpus, french = two_files(tmp_path, PAIRS), {"files": [write(tmp_path / "a.csv", "en,fr\nYes.,Oui.\n")]}
    assert "seems to be en to de, but is used as en to fr" in warnings_of(corpus, langs=("en", "fr"))
    assert "seems to be en to fr, but is used as en to de" in warnings_of(corpus, valid=french)


def test_two_tables_given_as_one_corpus_are_refused(tmp_path):
    files = [write(tmp_path / name, "Yes.\tJa.\nNo.\tNein.\n") for name in ("a.tsv", "b.tsv")]
    with pytest.raises(UsageError, match="each corpus has a --train of its own"):
        warnings_of({"files": files})
