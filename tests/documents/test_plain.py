import pytest

from nmt.documents.formats import DocumentJob, translate_document
from tests.documents.translators import between_tags, lines_of, shouting, translated


@pytest.mark.parametrize(
    "text",
    [
        "Eine Frau sitzt auf einer\nBank und liest ein Buch.",
        "Ein Mann steht am Morgen des\n3. Mai auf einer Straße.",
        "Ein Junge spielt mit einem roten Ball im Park.\nEine Frau sitzt auf einer\nBank und liest.",
        "Ein Mann kauft Äpfel, Birnen, Brot usw.\nund geht dann mit dem Hund zu seinem\nHaus.",
    ],
)
def test_a_wrapped_sentence_is_whole(text):
    assert lines_of("a.txt", text)[-1].endswith(" ".join(text.split("\n")[-2:]))


@pytest.mark.parametrize(
    "text",
    [
        "Ein Tag\nEin Hund läuft durch den Park und bellt laut.",
        "Liebe Nachbarn,\nwir kommen morgen früh mit dem Hund zu euch.",
        "Am Park\nLange Straße 1\n12345 Berlin",
        "Ein Hund läuft im Park\nEine Frau liest ein Buch\nEin Mann singt ein Lied",
        "ein hund läuft im park\neine frau liest, gern\nein mann singt ein lied",
        "Ein Hund läuft im Park.\nEine Frau liest ein Buch\nEin Mann singt ein Lied.",
    ],
)
def test_lines_that_stand_alone_are_not_joined(text):
    assert lines_of("a.txt", text) == text.split("\n")


def test_margins_list_marks_columns_and_line_ends_stay():
    text = "\ufeffHund\r\n====\r\n\r\n  a) eins \r\n  - zwei\tdrei    vier\r\r> > fünf\n\f\x1b[1msechs"
    assert lines_of("a.txt", text) == ["Hund", "eins", "zwei", "drei", "vier", "fünf", "sechs"]
    assert translated("a.txt", text) == text.upper().replace("A)", "a)").replace("1M", "1m")


def test_a_translation_is_wrapped_as_its_source_was():
    text = "> - Drei Kinder spielen in einem großen Garten, und\r\n>   ein Mann schaut zu.\r\n"
    lines = translated("a.txt", text, between_tags(lambda _: "word " * 30)).split("\r\n")
    assert [line[:4] for line in lines] == ["> - ", ">   ", ">   ", ">   ", ""]
    assert max(map(len, lines)) in range(46, 52)


def test_a_line_break_that_a_model_writes_is_a_space():
    assert translated("a.txt", "a\n", between_tags(lambda _: "b\n\nc\u2028d\x1b")) == "b c d\n"


def test_another_encoding_is_read_when_named():
    assert translate_document(b"\xe4", DocumentJob("a.txt", shouting, encoding="cp1252")) == "Ä".encode()
