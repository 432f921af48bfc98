"""What all formats with inline markup share, seen through HTML."""

import pytest

from nmt.documents import passages
from nmt.errors import UsageError
from tests.documents.translators import answering, lines_of, translated
from tests.translate.helpers import scripted


@pytest.mark.parametrize(
    ("page", "lines"),
    [
        ("<b><i>Ein Hund.</i></b><img src=a>", ["Ein Hund."]),
        ("Ein <a href=a><b>Hund</b></a>.", ["Ein <g1>Hund</g1>."]),
        ("Ein<b> </b>Hund <i></i>da", ['Ein<br i="1"/>Hund <img i="2"/>da']),
        ("<b>a<i>b</b>c</i> d", ["<g1>a<g2>b</g1>c</g3> d"]),
        ("Ein &lt;g1&gt; Hund", ["Ein <x1/> Hund"]),
        ("H<sub>2</sub>O, CO₂ und m<sup>2</sup>", ["<x1/>, <x2/> und <x3/>"]),
        ("Hund<sup>1</sup>, Hase<a>2</a>.[3] Da", ['Hund<img i="1"/>, Hase<img i="2"/>.<img i="3"/> Da']),
        ("<a>Start</a> | <a>Der Hund</a>", ["Start", "Der Hund"]),
        ("<span>Start</span><span>Hund</span>", ["Start", "Hund"]),
        ("<a>1</a>Ein Hund.", ["Ein Hund."]),
        ("Am Park<br>Lange Straße 1<br>Berlin", ["Am Park", "Lange Straße 1", "Berlin"]),
        (
            "Eine Frau sitzt auf einer<br>Bank und liest.",
            ['Eine Frau sitzt auf einer<br i="1"/>Bank und liest.'],
        ),
        ("<p>Hund<p>12 €<p>Hund", ["Hund"]),
    ],
)
def test_the_translator_gets_whole_sentences_with_few_tags(page, lines):
    assert lines_of("a.html", page) == lines
    assert translated("a.html", page).casefold() == page.casefold()


def test_tags_follow_their_words_and_spaces_stay_outside_them():
    answers = answering({"<g1>a</g1> b <g2>c</g2>": "<g2>C </g2>B<g1> A</g1>"})
    assert translated("a.html", "<b>a</b> b <i>c</i>", answers) == "<i>C</i> B <b>A</b>"


@pytest.mark.parametrize(
    "answer",
    ["A B C", "<g1>A <g2>C</g2></g1> B", "</g1>A<g1> B <g2>C</g2>", "<g1></g1>A B <g2>C</g2>", ""],
    ids=["lost", "nested", "reversed", "emptied", "blank"],
)
def test_an_answer_that_breaks_the_markup_is_asked_for_again_in_parts(answer, caplog):
    answers = answering({"<g1>a</g1> b <g2>c</g2>": answer, "a": "A", "b": "B", "c": ""})
    assert translated("a.html", "<a>a</a> b <a>c</a>", answers) == "<a>A</a> B <a>c</a>"
    assert "1 of the passages had to be translated in parts" in caplog.text


def test_a_pair_around_a_stop_may_lose_it_unless_it_is_a_link():
    answers = answering({"a b<g1>.</g1>": "B A<g1></g1>", "a b": "A B"})
    assert translated("a.html", "a b<i>.</i>", answers) == "B A<i></i>"
    assert translated("a.html", "a b<a>.</a>", answers) == "A B<a>.</a>"


def test_a_tag_that_comes_twice_or_was_never_sent_is_text():
    answers = answering({"a <x1/>": "<x1/> <x1/> <g2>"})
    assert translated("a.html", "a <code>b</code>", answers) == "<code>b</code> &lt;x1/&gt; &lt;g2&gt;"


def test_a_pair_stays_inside_one_that_began_in_an_earlier_sentence(caplog):
    translator = scripted(lambda text: " ".join(reversed(text[:-1].split())) + ".", order=(3, 2, 1, 0))
    page = "Ein <a>Hund. <b>Eine</b> Frau</a> sieht Berlin."
    result = translated("a.html", page, lambda lines: translator.translate(lines, protect=True))
    assert result.index("<a>") < result.index("<b>") < result.index("</b>") < result.index("</a>")
    assert not caplog.text


def test_a_paragraph_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(passages, "MAX_LINE", 5)
    with pytest.raises(UsageError, match="longer than the limit of 5 characters"):
        translated("a.html", "Ein Hund")
