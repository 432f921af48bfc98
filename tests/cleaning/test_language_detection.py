import pytest

from nmt.cleaning.language_detection import LanguageDetector
from tests.cleaning.helpers import FINNISH, RUSSIAN, SOUND, source, target


@pytest.fixture(scope="module")
def detector():
    sources, targets = zip(*SOUND[:500], strict=True)
    return LanguageDetector({"source": sources, "target": targets})


def test_a_text_gets_its_own_language(detector):
    assert detector.probabilities(source(600))["source"] > 0.99
    assert detector.probabilities(f"{target(599)}\n{target(600)}".upper())["target"] > 0.99


@pytest.mark.parametrize("text", [FINNISH[0], RUSSIAN[0], "12:30", ""])
def test_a_text_in_no_known_language_gets_none(detector, text):
    assert sum(detector.probabilities(text).values()) < 0.01
