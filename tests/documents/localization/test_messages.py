import re

import pytest

from nmt.documents.coded import CodeTable
from nmt.documents.formats import DocumentJob
from nmt.documents.localization.messages import Message, translate_messages
from tests.documents.line_scripts import the_whole_way
from tests.translate.helpers import scripted


def translated(text, script):
    codes = CodeTable("a.po")
    job = DocumentJob("a.po", lambda lines: list(map(script, lines)))
    return translate_messages([Message(codes.text(text), codes)], job)[0].text


@pytest.mark.parametrize(
    "marked",
    [
        "\n  «Ein Hund.» \n",
        "«Name:»\t«Ein Hund»\n\n«Eine Frau»",
        "«Ein Mann mit einem roten Hut sitzt dort\nund liest eine Zeitung.»\n«Es regnet.»",
        "  -a, --alle   «ein Mann im Hemd steht oben\n                 auf einer Leiter»\n  -b  «ein Hund»\n",
        "«Wenn das nicht stimmt, dann starte bitte einmal»\n\t«git status»\n«und versuche es noch einmal.»",
        "# «Ein Mann mit einem roten Hut sitzt dort\n# und liest eine Zeitung.»\n",
        "«Ein Mann mit einem roten Hut sitzt auf einer Bank:»\n«- ein Hund»\n«- eine Frau.»",
        "{0} «Kein Hund»|]1,Inf[ «%count% Hunde»",
        "«{n, plural, one {Ein Hund} other {# Hunde}}»",
        "«Öffne {{ name|upper }} jetzt»",
        "\U000f0001 «Ein Hund»\a",
    ],
)
def test_a_message_is_translated_in_whole_sentences_and_keeps_its_layout(marked):
    assert translated(marked.replace("«", "").replace("»", ""), "«{}»".format) == marked


@pytest.mark.parametrize(
    "word",
    ["--farbe=WANN", "-v", "/etc/passwd", "user_name", "setup.py", "main()", "[j/n]", "100%%"],
)
def test_what_a_user_must_type_is_not_translated(word):
    translator = scripted()
    assert translated(f"Hund {word} Hut", lambda line: translator.translate([line])[0]) == f"dog {word} hat"
    assert re.fullmatch(r"Hund \w+ Hut", translator.read[0])


@pytest.mark.parametrize(
    "text, line, answer, result",
    [
        ("_Datei", "Datei", "File", "_File"),
        ("Speichern &unter...", "Speichern unter.", "Save under.", "Save &under..."),
        ("Sp_eichern", "Speichern", "Save", "Sav_e"),
        ("_Öffnen…", "Öffnen", "打开", "打开(_Ö)…"),
    ],
)
def test_an_access_key_is_taken_out_and_given_to_a_letter_of_the_translation(text, line, answer, result):
    translator = scripted(lambda read: answer if read.rstrip(".") == line.rstrip(".") else "")
    assert translated(text, lambda given: translator.translate([given])[0]) == result


def test_the_cases_of_a_select_reach_the_translator_as_they_are():
    text = "{a, select, no_dog {Kein Hund} one_dog {Ein Hund}}"
    assert translated(text, {text: "done"}.__getitem__) == "done"


def test_no_line_ends_inside_a_placeholder():
    source = (
        "Ein Mann mit einem roten Hut sitzt auf einer Bank\nund liest eine Zeitung und noch eine Zeitung."
    )
    assert "{{ the name }}" in translated(source, lambda _: "Aaaaa {{ the name }} bbbbb")


@pytest.mark.parametrize("directive", ["%m", "%#@n@"])
def test_a_rare_directive_is_left_to_the_translator_and_comes_through(directive):
    assert translated(f"Ein Hund sieht {directive}.", the_whole_way) == f"A dog sees {directive}."
