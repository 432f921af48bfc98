import random
import re

import pytest

from nmt.corpus.synthetic import sentence

RNG = random.Random(1)
DRAWN = [sentence(RNG) for _ in range(20_000)]


def test_each_english_sentence_has_one_translation():
    assert len(dict(DRAWN)) == len(set(DRAWN)) < len(DRAWN)


@pytest.mark.parametrize(
    ("english", "german"),
    [
        (r"^The old dog ", r"^Der alte Hund "),
        (r"^An old dog ", r"^Ein alter Hund "),
        (r"^My small horse ", r"^Mein kleines Pferd "),
        (r" sees the young king\.", r" den jungen König\b"),
        (r" sees a cat\.", r" eine Katze\b"),
        (r" helps? a (small|old|young|clever) cat\.", r" einer [a-z]+en Katze\b"),
        (r" thanks the children\.", r" den Kindern\b"),
        (r"^Today the mice ", r"^Heute [a-zäöü]+en die Mäuse |^Heute sind die Mäuse "),
        (r"^The cow has seen ", r"^Die Kuh hat .* gesehen\.$"),
        (r"^The cows have followed ", r"^Die Kühe sind (de[mnr]|m?eine[mnr]) .* gefolgt\.$"),
        (r"^I know that .* has found ", r"^Ich weiß, dass .* gefunden hat\.$"),
        (r"^We ask whether the girls must help ", r"^Wir fragen, ob die Mädchen .* helfen müssen\.$"),
    ],
)
def test_the_german_agrees_and_reorders(english, german):
    targets = [target for source, target in DRAWN if re.search(english, source)]
    assert targets and all(re.search(german, target) for target in targets)
