import pytest

from nmt.text.casing import Case, Caser
from nmt.text.profile import SideProfile
from tests.translate.helpers import PAIRS, corpus_of


@pytest.fixture(scope="module")
def caser():
    return Caser(SideProfile(characters="aA"), corpus_of(PAIRS)[1].source, "en")


@pytest.mark.parametrize("word", ["ᏣᎳᎩ", "ქართული", "हिन्दी", "العربية"])
@pytest.mark.parametrize("names", ["Mount Saint Helens", "NATO", "online"])
def test_latin_names_give_no_case_to_a_line_in_a_script_without_one(caser, word, names):
    line = f"{word} {word} {names} {word} {word}."
    assert caser.usual(line, has_stop=True) == (line, Case.USUAL)


@pytest.mark.parametrize("case", Case)
def test_cherokee_and_georgian_are_written_as_they_are(caser, case):
    assert caser.like("ქართული ᏣᎳᎩ", case) == "ქართული ᏣᎳᎩ"
