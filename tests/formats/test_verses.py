import pytest

from nmt.errors import UsageError
from tests.data.helpers import opened, pairs_of, read_with_flags, write

# Model-written.
GERMAN = r"""\id RUT Eine Erzählung
\h Das Dorf
\mt1 Das Dorf
\c 1
\s1 Der Morgen
\p
\v 1 Der Hahn kräht.\f + \fr 1:1 \ft Oder: ruft.\f*
\v 2 Die \w Magd|strong="H1"\w* steht auf
\q1 und holt \add kaltes\add* Wasser.
\v 3-4 Der Bauer spannt an und fährt.
\c 2
\v 1 Es regnet.
"""
ENGLISH = r"""\id RUT A tale
\c 1
\p \v 1 The cock crows. \v 2 The maid rises and fetches cold water.
\s The cart
\v 3 The farmer hitches up.
\v 4 He drives off.
\c 2
\v 1 It rains.
"""
VERSES = [
    ("Der Hahn kräht.", "The cock crows."),
    ("Die Magd steht auf und holt kaltes Wasser.", "The maid rises and fetches cold water."),
    ("Der Bauer spannt an und fährt.", "The farmer hitches up. He drives off."),
    ("Es regnet.", "It rains."),
]
SAVED = [
    str,
    lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    lambda text: text.replace("\n", " \n").rstrip(),
]


@pytest.mark.parametrize("saved", SAVED)
def test_books_are_paired_by_verse_without_notes_or_headings(tmp_path, saved):
    text = opened(write(tmp_path / "a.de.usfm", saved(GERMAN)), write(tmp_path / "a.en.usfm", saved(ENGLISH)))
    assert (list(text.pairs), text.langs) == (VERSES, ("de", "en"))


def test_two_bibles_are_paired_by_the_books_own_names(tmp_path):
    for folder, name, text in ("a", "08RUT.SFM", GERMAN), ("b", "ruth.usfm", ENGLISH):
        (tmp_path / folder).mkdir()
        write(tmp_path / folder / name, text)
    write(tmp_path / "b/jonah.usfm", ENGLISH.replace("RUT", "JON"))
    assert read_with_flags("--train", str(tmp_path / "a"), str(tmp_path / "b")) == VERSES


def test_a_bad_verse_number_names_its_line(tmp_path):
    files = write(tmp_path / "a.usfm", GERMAN.replace("3-4", "x")), write(tmp_path / "b.usfm", ENGLISH)
    with pytest.raises(UsageError, match="a.usfm, line 10: 'x' is no verse's number"):
        pairs_of(*files)


@pytest.mark.parametrize("saved", SAVED)
def test_a_range_joins_the_other_sides_verses(tmp_path, saved):
    left, right = "Eins.\nZwei, drei.\n<range>\nVier.\n<range>\n", "One.\nTwo.\nThree.\nFour.\n<range>\n"
    files = write(tmp_path / "a.de", saved(left)), write(tmp_path / "a.en", saved(right))
    assert pairs_of(*files) == [("Eins.", "One."), ("Zwei, drei.", "Two. Three."), ("Vier.", "Four.")]


def test_a_range_whose_verse_is_missing_on_the_other_side_gives_no_pair(tmp_path):
    files = (
        write(tmp_path / "a.de", "Eins, zwei.\n<range>\nDrei.\n"),
        write(tmp_path / "a.en", "One.\n\nThree.\n"),
    )
    assert list(filter(all, pairs_of(*files))) == [("Drei.", "Three.")]
