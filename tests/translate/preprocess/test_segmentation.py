"""What the model is given, and how the result is put together again. The sentences are model-written."""

import unicodedata

import pytest

from nmt.translate.translator import languages_of
from tests.translate.helpers import PAIRS, best, copying, scripted

CLEAN, TRANSLATED = "Ein Mädchen trägt keinen Hut in Berlin.", "A girl carries no hat in Berlin."
with_notes_or_without = pytest.mark.parametrize("notes", [False, True])


@with_notes_or_without
@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (unicodedata.normalize("NFD", CLEAN), TRANSLATED),
        (CLEAN.replace(" ", "\t"), TRANSLATED),
        (CLEAN.replace(" ", "\xa0", 2).replace(" ", "  ", 1).replace(" ", "\u2009"), TRANSLATED),
        ("\u200fEin Mäd\xadchen trägt\u200b keinen\ufe0f Hut in\x07 Berlin.\u200e", TRANSLATED),
        (CLEAN.replace("Hut", "Ｈｕｔ"), TRANSLATED),
        (f" \t{CLEAN}\xa0 ", f" \t{TRANSLATED}\xa0 "),
        (CLEAN.upper(), TRANSLATED.upper()),
        (CLEAN.lower(), TRANSLATED.lower()),
        (CLEAN.title(), "A Girl Carries No Hat In Berlin."),
        (CLEAN[:-1], TRANSLATED[:-1]),
    ],
)
def test_the_form_of_a_line_does_not_change_what_the_model_reads(notes, line, expected):
    translator = scripted(notes=notes)
    assert translator.translate([line]) == [expected]
    assert translator.read == [CLEAN]


@with_notes_or_without
def test_capitals_get_their_sharp_s_back(notes):
    translator = scripted(notes=notes)
    assert translator.translate(["EIN HUND SIEHT DIE STRASSE."]) == ["A DOG SEES THE STREET."]


@pytest.mark.parametrize("line", ["Ein Mann sieht die NASA im PARK.", "Ein Ball", "Haus", "NASA"])
def test_an_acronym_and_a_heading_are_left_alone(line):
    translator = scripted(copying)
    assert translator.translate([line]) == [line]
    assert translator.read == [line]


def test_a_small_first_letter_stays_small_unless_it_starts_a_name():
    assert scripted(lambda text: "The ball.").translate(["ein Hund sieht den Ball."]) == ["the ball."]
    assert scripted(lambda text: "Berlin.").translate(["ein Hund sieht den Ball."]) == ["Berlin."]


def test_a_model_that_knows_phrases_reads_a_heading_as_it_would_be_inside_a_sentence():
    translator = scripted(phrases=True)
    assert translator.translate(["Den Ball", "Haus", "DEN HUT", "Den Ball."]) == [
        "The ball",
        "House",
        "THE HAT",
        "Den ball.",
    ]
    assert sorted(translator.read) == ["Den Ball.", "Haus", "den Ball", "den Hut"]


def test_a_stop_that_the_source_lacks_is_not_in_the_translation():
    assert scripted(lambda text: "House.").translate(["Haus", "Haus."]) == ["House", "House."]


@with_notes_or_without
def test_sentences_are_translated_one_by_one(notes):
    translator = scripted(notes=notes)
    line = "Ein Hund sieht den Ball.  EINE FRAU HÖRT DAS HAUS!\tEin Mann sucht keinen Hut"
    assert translator.translate([line]) == [
        "A dog sees the ball. A WOMAN HEARS THE HOUSE! A man seeks no hat"
    ]
    assert len(translator.read) == 3


@pytest.mark.parametrize(
    ("source", "sentences", "expected"),
    [
        ("Ein Hund. Eine Frau.", "狗。", "狗。狗。"),
        ("Ein Hund。Eine Frau？", "We go.", "We go. We go?"),
        ("Ein Hund. Eine Frau.", "หมา", "หมา หมา"),
    ],
)
def test_sentences_are_joined_with_the_targets_spacing(source, sentences, expected):
    assert scripted(lambda text: sentences).translate([source]) == [expected]


@pytest.mark.parametrize("line", ["2026", "***", "-", "👍", "\u200f", "", "12 % – 3 €", "https://a.org/b"])
def test_a_line_without_letters_is_copied(line):
    translator = scripted(lambda text: "Made up.")
    assert (translator.translate([line]), translator.read) == ([line], [])


def test_raw_gives_the_model_the_line_as_it_is():
    translator, line = scripted(copying), " EIN HUND. 37 👍"
    found = best(translator, line, raw=True)
    assert (translator.read, found.confidence, found.warnings) == ([line.strip()], None, {})


def test_a_model_of_paragraphs_gets_them_whole():
    pairs = [
        tuple(map(" ".join, zip(one, other, strict=True)))
        for one, other in zip(PAIRS, PAIRS[1:], strict=False)
    ]
    translator = scripted(pairs=pairs)
    translator.translate([pairs[3][0]])
    assert translator.read == [pairs[3][0]]


def test_a_model_of_words_keeps_case_dots_and_digits():
    pairs = [(f"{word}{n} V;PST", f"{word}te") for word in ("sag", "Mach", "leb.") for n in range(30)]
    translator, lines = scripted(lambda text: "x", pairs=pairs), ["SAG12 V;PST", "leb. Mach sag sag", "12"]
    assert translator.translate(lines) == ["x"] * 3
    assert sorted(translator.read) == sorted(lines)


def test_a_model_of_lower_case_tokens_gets_those():
    pairs = [tuple(side.lower().replace(".", " .") for side in pair) for pair in PAIRS]
    translator = scripted(copying, pairs=pairs)
    assert translator.translate(["Ein Hund sieht den Ball"]) == ["Ein hund sieht den ball"]
    assert translator.read == ["ein hund sieht den ball ."]


def test_a_model_that_never_saw_a_dot_inside_a_sentence_is_shown_none():
    translator = scripted()
    assert translator.translate(["Ein Hund sieht den 21. Ball bzw. Hut."]) == [
        "A dog sees the 21st ball bzw hat."
    ]


def test_a_sentence_that_is_too_long_is_cut_and_nothing_is_lost(caplog):
    line = "Ein Hund sieht " + "den Ball, " * 40 + "das Haus."
    found = best(scripted(copying, longest=20), line, first_line=7)
    assert found.text == line and "too_long" in found.warnings and "line 7 has" in caplog.text


def test_alignments_count_the_words_of_the_line_as_it_was_given():
    line = '\u200b 👍 EIN HUND SIEHT <a href="x">DIE</a> STRASSE.\tEin Mann hört 10 000 Bälle.'
    found = best(scripted(), line, protect=True, attention=True)
    sources, targets = line.split(), found.text.split()
    assert [(sources[i], targets[j]) for i, j in found.alignment] == [
        *[("EIN", "A"), ("HUND", "DOG"), ("SIEHT", "SEES"), ('href="x">DIE</a>', 'href="x">THE</a>')],
        *[("STRASSE.", "STREET."), ("Ein", "A"), ("Mann", "man"), ("hört", "hears"), ("10", "10")],
        ("Bälle.", "balls."),
    ]


@pytest.mark.parametrize("options", [{}, {"n_best": 2}, {"prefix": "A"}])
def test_skipping_the_stages_for_an_ordinary_line_changes_nothing(monkeypatch, options):
    translator, lines = scripted(longest=9), [source for source, _ in PAIRS[:60]]
    lines += [form(line) for line in lines[:5] for form in (str.title, str.lower, str.upper)]
    assert 30 < sum(bool(languages_of(translator).preparer.ordinary(line)) for line in lines) < 60
    skipping = list(translator.search(lines, **options))
    monkeypatch.setattr(languages_of(translator).preparer, "ordinary", lambda line: None)
    assert list(translator.search(lines, **options)) == skipping
