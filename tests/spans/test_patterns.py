import pytest

from nmt.spans.patterns import protected
from tests.translate.helpers import scripted


@pytest.mark.parametrize(
    "directive", ["%S", "%-10S", "%m", "%Lf", "%<PRIu64>", "%[1]d", "%#@dogs@", "%1$S", "%H"]
)
def test_a_directive_that_is_safe_in_a_catalogue_is_safe_in_a_line(directive):
    assert [found[0] for found in protected().finditer(f"Ein Hund sieht {directive}.")] == [directive]
    assert scripted().translate([f"Ein Hund sieht {directive}."], protect=True) == [
        f"A dog sees {directive}."
    ]


@pytest.mark.parametrize(
    "prose",
    [
        "50% sure",
        "5 % der Fälle",
        "20%ige",
        "100%BIO",
        "12 %vol",
        "5 %w/w",
        "a 10 %-a",
        "der %-Anteil",
        "in %Anteil",
        "(in %)",
    ],
)
def test_a_percent_sign_in_prose_is_no_directive(prose):
    assert not protected().search(prose)


def test_only_unnumbered_directives_are_filled_in_by_their_order():
    assert [found[0] for found in protected().finditer("%1 %S %[2]d %1$S %#@n@ %2h") if found["ordered"]] == [
        "%S"
    ]
