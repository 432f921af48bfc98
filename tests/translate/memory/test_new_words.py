import pytest

from nmt.translate.corrections import CorrectionsFile
from tests.translate.helpers import best, scripted


@pytest.fixture
def corrected(tmp_path):
    def save(*pairs):
        CorrectionsFile(tmp_path / "corrections.tmx").add(pairs, ("de", "en"))
        return tmp_path / "corrections.tmx"

    return save


@pytest.mark.parametrize(
    ("pair", "line", "wanted"),
    [
        (
            ("Ein Dackel sieht den Ball.", "A dachshund sees the ball."),
            "Eine Frau sucht den Dackel in Berlin.",
            "A woman seeks the dachshund in Berlin.",
        ),
        (
            ("Ein Mann trägt die Kettensäge.", "A man carries the chain saw."),
            "Eine Kettensäge im Park.",
            "A chain saw in-the park.",
        ),
        (("Ein Mann trägt die Kettensäge.", "A man carries the chain saw."), "Kettensäge", "Chain saw"),
        (
            ("Ein Mann sucht den Schwarzen Kasten.", "A man seeks the noticeboard."),
            "Ein Mädchen und den Schwarzen Kasten in Berlin.",
            "A girl and the noticeboard in Berlin.",
        ),
    ],
)
@pytest.mark.parametrize("option", ["corrections", "memory"])
def test_a_new_word_or_phrase_serves_another_sentence(corrected, option, pair, line, wanted):
    translator = scripted()
    assert translator.translate([line]) != [wanted]
    assert translator.translate([line], **{option: corrected(pair)}) == [wanted]


def test_only_a_correction_changes_a_known_words_translation_and_the_newest_does(corrected):
    translator, line = scripted(), "Eine Frau hört den Hut und 5 Bälle."
    path = corrected(("Ein Mann trägt den Hut.", "A man carries the bonnet."))
    assert best(translator, line, memory=path).text == "A woman hears the hat and 5 balls."
    assert best(translator, line, corrections=path).text == "A woman hears the bonnet and 5 balls."
    corrected(("Ein Hund sucht den Hut.", "A dog seeks the fedora."))
    assert best(translator, line, corrections=path).text == "A woman hears the fedora and 5 balls."


def test_a_word_whose_translation_is_in_doubt_is_not_taken(corrected):
    path = corrected(("Quallen tanzen selten Walzer.", "It is rare for jellyfish to do a waltz."))
    line = "Eine Frau sucht den Ball und 5 Quallen in Berlin."
    assert scripted().translate([line], corrections=path) == scripted().translate([line])


def test_a_glossary_comes_first(corrected):
    path = corrected(("Ein Dackel sieht den Ball.", "A dachshund sees the ball."))
    found = best(scripted(), "Eine Frau sucht den Dackel.", corrections=path, glossary={"Dackel": "teckel"})
    assert found.text == "A woman seeks the teckel."
