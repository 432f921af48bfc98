import unicodedata

from tests.translate.helpers import PAIRS, profile_of


def test_the_habits_of_ordinary_sentences_are_counted():
    profile = profile_of([*PAIRS, ("Ein Ball, inkl. den Hut\xad.", "A ball.")])
    source = profile.source
    assert (source.form, source.lines, source.stop, source.marks) == ("NFC", "sentences", ".", "")
    assert source.capitalised and not source.inner_dots
    assert {"Ball", "sieht", "Straße"} <= set(source.words)
    assert (source.starters, source.abbreviations) == (["Ein", "Eine"], ["inkl"])
    assert 0.7 < profile.length_ratio < 1.1


def test_other_habits_are_told_apart():
    french = [
        (unicodedata.normalize("NFD", source.lower()[:-1]) + "\u202f!", "狗看见一只很小的猫。")
        for source, _ in PAIRS
    ]
    profile = profile_of(french)
    assert (profile.source.form, profile.source.marks, profile.source.capitalised) == ("NFD", "\u202f", False)
    assert (profile.target.stop, profile.target.lines, profile.target.capitalised) == (
        "。",
        "sentences",
        False,
    )
    assert profile_of([("c a t s", "K AE T S"), ("d o g", "D AO G")]).source.lines == "words"
