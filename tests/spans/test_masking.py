import pytest

from nmt.spans.masking import masked, unmasked


@pytest.mark.parametrize(
    ("pair", "expected"),
    [
        (("Move %1$S to %2$S", "In %2$S %1$S"), ("Move ⒜ to ⒝", "In ⒝ ⒜")),
        (("%s of %s", "%s von %s"), ("⒜ of ⒝", "⒜ von ⒝")),
        (("<b>Save</b> &as…", "<b>Speichern</b> &unter…"), ("Save as…", "Speichern unter…")),
        ((r"Failed:\n%S", r"Fehler:\n%S"), ("Failed: ⒜", "Fehler: ⒜")),
        (("Quit &brandName;", "&brandName; beenden"), ("Quit ⒜", "⒜ beenden")),
    ],
)
def test_both_sides_get_the_same_stand_ins_and_lose_their_markup(pair, expected):
    assert masked([pair]) == [expected]
    assert masked([expected]) == [expected]


@pytest.mark.parametrize(
    "pair",
    [
        ("Stein und Holz", "stone &amp; wood"),
        ("hacer dormir", "o$nánti"),
        ("it &apos;s 50% of x < y", "c&apos; est 50 % de x < y"),
        ("Hello {name}", "Hallo {Name}"),
        ("<br>", "<br>"),
    ],
)
def test_what_may_be_text_stays(pair):
    assert masked([pair]) == [pair]


def test_stand_ins_become_a_sources_placeholders_again():
    assert unmasked("In ⒝ ⒜⒞", "Move %1$S to {folder}") == "In {folder} %1$S"
    assert unmasked("Vierç ⒜ cumò", "Open <b>{name}</b> today") == "Vierç <b> {name} </b> cumò"
