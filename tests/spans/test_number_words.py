import pytest

from nmt.spans.number_words import number_words


@pytest.mark.parametrize(
    ("language", "text", "values"),
    [
        ("en", "Two hundred and forty-two men, two three times", [242, 2, 3]),
        ("en", "one tent, often, between two and three", [2, 3]),
        ("de", "Zweitausenddreihundertvierzig Männer, Achtung", [2340]),
        ("de", "Er gab zwanzig einem Mann", [20]),
        ("de", "zehn neun acht", [10, 9, 8]),
        ("en", "ten two-year-olds", [10, 2]),
        ("tr", "on dokuz", [19]),
        ("fr", "deux cent quatre-vingt-dix-sept, vingt et un", [297, 21]),
        ("es", "seis mil ciento treinta y uno", [6131]),
        ("ru", "сорока двух", [42]),
        ("hch", "two", []),
        (None, "two", []),
    ],
)
def test_spelled_numbers_are_found_with_their_values(language, text, values):
    assert [each.value for each in number_words(language).find(text)] == values
