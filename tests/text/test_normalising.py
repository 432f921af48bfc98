import unicodedata

import pytest

from nmt.text.normalising import Normaliser
from nmt.text.profile import SideProfile


@pytest.mark.parametrize(
    ("profile", "text", "expected"),
    [
        ({"form": "NFD", "characters": "Ba\u0308r"}, "Bär", "Ba\u0308r"),
        ({"form": None, "characters": "Bäa\u0308r"}, "Bär Ba\u0308r", "Bär Ba\u0308r"),
        ({"form": "NFC", "characters": "কোাে"}, unicodedata.normalize("NFD", "কো"), "কো"),
        ({"characters": "می\u200cرو"}, "می\u200cروم", "می\u200cروم"),
        ({"characters": "Auflage"}, "Auf\u200clage", "Auflage"),
        ({"characters": "Oui:\xa0", "marks": "\xa0"}, "Oui\xa0Oui\xa0: Oui", "Oui Oui\xa0: Oui"),
        ({"characters": "Oui:\xa0"}, "Oui\xa0:", "Oui :"),
        ({"characters": "fin'\"2"}, "«ﬁn’²»", '"fin\'²"'),
        ({"characters": "a’'"}, "a’", "a’"),
    ],
)
def test_text_takes_the_form_of_the_training_text(profile, text, expected):
    normalise = Normaliser(SideProfile(**profile))
    assert normalise.familiar(normalise(text)) == expected
