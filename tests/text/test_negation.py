import pytest

from nmt.text.negation import NegationCheck


# Model-written.
@pytest.mark.parametrize(
    ("langs", "source", "translation", "lost"),
    [
        (("de", "en"), "Der Mann trägt keinen Hut.", "The man is wearing a hat.", ["keinen"]),
        (("de", "en"), "Die Kinder spielen nicht.", "The children are playing note.", ["nicht"]),
        (("de", "en"), "Der Mann trägt keinen Hut.", "The man isn’t wearing a hat.", []),
        (("de", "en"), "Ein Mann ohne Hemd.", "A shirtless man.", []),
        (("de", "en"), "Meine Nichte.", "My niece.", []),
        (("en-GB", "French"), "He doesn't know.", "Il sait.", ["doesn't"]),
        (("en", "fr"), "He doesn't have it.", "Il n’a que ça.", []),
        (("en", "de"), "No, thanks.", "Danke.", []),
        (("en", "tr"), "He did not come.", "Gelmedi.", []),
    ],
)
def test_a_negation_is_lost_if_the_translation_has_none(langs, source, translation, lost):
    assert NegationCheck(langs).lost(source, translation) == lost
