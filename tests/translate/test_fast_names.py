"""The fast mode's misspelled names are translated again exactly."""

import pytest

from tests.translate.helpers import scripted, word_for_word


@pytest.mark.parametrize(
    ("name", "written", "expected"),
    [
        ("Nairobi", "Nairok", "Nairobi"),
        ("Nairobi", "nairobi", "Nairobi"),
        ("Streetball", "street", "street"),  # a real word, so a translation
        ("Berlin", "Berlyn", "Berlyn"),  # which the model knows, and may spell its own way
    ],
)
def test_only_a_misspelled_unknown_name_takes_the_exact_search(name, written, expected):
    fast, exact = scripted(lambda text: word_for_word(text).replace(name, written)), scripted()
    fast._searcher.fast, fast._searcher._new_exact = True, lambda: exact._searcher
    lines = ["Ein Hund sieht den Ball.", f"Ein Hund sieht 5 Bälle in {name}."]
    first, second = fast.translate(lines)
    assert first == "A dog sees the ball." and second.endswith(f" in {expected}.")
    assert exact.read == ([lines[1]] if expected == name else [])
