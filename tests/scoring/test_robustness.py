import re

import pytest

from nmt.scoring.robustness import measure_robustness

SOURCES = [f"Die müde Frau {n} sieht Anna im Park." for n in range(6)]
REFERENCES = [[f"The tired woman {n} sees Anna in the park." for n in range(6)]]


def brittle(lines):
    """Knows only the clean lines."""
    return [dict(zip(SOURCES, REFERENCES[0], strict=True)).get(line, "Some 1 people.") for line in lines]


def robust(lines):
    sentences = (re.findall(r"(?i)frau\s+(\d+)\s+sieht\s+(\w+)\s+im\s+park(\.?)", line) for line in lines)
    return [
        " ".join("The tired woman {} sees {} in the park{}".format(*each) for each in line)
        for line in sentences
    ]


def test_each_form_is_scored_and_numbers_and_names_are_counted():
    weak, strong = (measure_robustness(model, SOURCES, REFERENCES, "13a") for model in (brittle, robust))
    assert list(weak.bleu) == ["clean", "upper", "lower", "title", "nfd", "odd_spaces", "no_stop", "joined"]
    assert [name for name, score in weak.bleu.items() if score > 5] == ["clean"]
    assert list(strong.bleu.values()) == pytest.approx([100] * 8)
    assert (weak.numbers, weak.names, strong.numbers, strong.names) == ((0, 6), (0, 6), (6, 6), (6, 6))
