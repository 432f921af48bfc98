"""Frames, endings and markup come back whatever the model writes. The sentences are model-written."""

import random
import re
from collections import Counter
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.search.helpers import random_model, translator_of
from tests.translate.helpers import PAIRS, copying, scripted, word_for_word

QUOTING = tuple((f"{s[:-1]} „heute“ (ja).", f"{t[:-1]} “today” (yes).") for s, t in PAIRS[:60])


def without_marks(text):
    return re.sub(r"[^\w -]", "", word_for_word(text)) + "."


@pytest.mark.parametrize("notes", [False, True])
@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ('"Ein Hund sieht den Ball."', '"A dog sees the ball."'),
        ('Ein Hund sieht den "Ball" im Park.', 'A dog sees the "ball" in-the park.'),
        ('"Ein Hund sieht den Ball. Ein Mann sucht den Hut."', '"A dog sees the ball. A man seeks the hat."'),
        ("(Ein Hund sieht den Ball.)", "(A dog sees the ball.)"),
        ("Ein Hund [Ball] sieht den Ball.", "A dog [ball] sees the ball."),
        ("– Ein Hund sieht den Ball …", "– A dog sees the ball …"),
        ("a) Ein Hund sieht den Ball;", "a) A dog sees the ball;"),
        ("Ein Hund sieht den Ball?!", "A dog sees the ball?!"),
        ("Ein Hund im Park:", "A dog in-the park:"),
        ("Ein Hund sieht.Ein Mann sucht den Hut.", "A dog sees. A man seeks the hat."),
        ("Ein **Hund** sieht den [Ball](b.html).", "A **dog** sees the [ball](b.html)."),
        ("Ein [b]Hund[/b] sieht den _Ball_.", "A [b]dog[/b] sees the _ball_."),
        ("Ein Hund sieht den <html> im Park.", "A dog sees the <html> in-the park."),
        ("Ein Hund sieht den &Ball", "A dog sees the &ball"),
        ("Ein Hund im _Park", "A dog in-the _park"),
    ],
)
def test_a_model_that_never_writes_a_mark_keeps_them_all(notes, line, expected):
    assert scripted(without_marks, notes=notes).translate([line])[0].lower() == expected.lower()


@pytest.mark.parametrize("mark", [":", ";", " –"])
def test_a_mark_that_the_model_does_not_know_ends_a_clause(mark):
    line = f'Ein Mann hört{mark} "Ein Hund sieht den Ball."'
    assert scripted(without_marks).translate([line]) == [f'A man hears{mark} "A dog sees the ball."']


def test_the_model_reads_no_frame_that_its_training_text_lacks():
    translator = scripted()
    translator.translate(["„Ein Hund sieht den Ball?!“", "Ein Hund sieht den »Ball« …"])
    assert set(translator.read) == {"Ein Hund sieht den Ball."}


def test_a_model_that_knows_frames_reads_the_inner_ones_and_places_them_itself():
    translator = scripted(lambda text: "A “dog sees” the ball.", pairs=PAIRS + QUOTING)
    assert translator.translate(["(Ein Hund sieht den „Ball“.)"]) == ["(A “dog sees” the ball.)"]
    assert set(translator.read) == {"Ein Hund sieht den „Ball“."}


def test_quotes_that_the_model_loses_come_back_in_the_targets_style():
    translator = scripted(lambda text: "A dog “sees the ball.", pairs=PAIRS + QUOTING)
    assert translator.translate(["Ein Hund sieht den « Ball »."]) == ["A dog sees the “ball”."]


def test_a_lone_mark_that_the_model_makes_up_goes_and_a_pair_stays():
    translator = scripted(lambda text: '"A dog (sees) the ball.')
    assert translator.translate(["Ein Hund sieht den Ball."]) == ["A dog (sees) the ball."]


def test_an_apostrophe_that_starts_words_is_no_quote():
    pairs = tuple((source.replace("den", "'den"), target) for source, target in PAIRS)
    translator = scripted(lambda text: "A dog sees the ball.", pairs=pairs)
    assert translator.translate(["Ein Hund sieht 'den Ball' im Park."]) == ["A dog sees the ball."]


@pytest.mark.parametrize(("written", "expected"), [("狗看见球。", "狗看见球？"), ("كلب يرى.", "كلب يرى؟")])
def test_a_question_ends_in_the_mark_of_the_targets_script(written, expected):
    assert scripted(lambda text: written).translate(["Ein Hund sieht den Ball?"]) == [expected]


@pytest.mark.parametrize(
    "line",
    [
        "Ein Hund sieht x<y und y>z im Park.",
        "Ein Hund sieht 5 %ige Bälle um 12:30 im Park.",
        "Ein Hund sieht R&D und Lehrer*innen im Park.",
        "Ein Hund hört rock&roll.",
    ],
)
def test_prose_with_the_signs_of_markup_reaches_the_model(line):
    translator = scripted(copying)
    assert translator.translate([line]) == [line]
    assert all(word in translator.read[0] for word in re.findall(r"[^\W\d]{2,}", line))


LITERALS = [
    "4711",
    "12 km",
    "%s",
    "%d",
    "{name}",
    "#tag",
    "@anna",
    "`code`",
    "+49 30 1234567",
    "http://a.org/b",
]
MARKUP = ["👍", "<x/>", "&amp;", ":smile:"]
PAIRED = ["<b>{}</b>", "<i>{}</i>", "<g0>{}</g0>", "({})", "[{}]", '"Hut {} Hut"', "**Hut {} Hut**"]
MARKED_UP = st.recursive(
    st.sampled_from(["Hund", "sieht", "den", "Ball", "Park, den", "Haus. Ein Hut", *LITERALS, *MARKUP]),
    lambda inner: (
        st.lists(inner, min_size=1, max_size=4).map(" Hut ".join)
        | st.builds(str.format, st.sampled_from(PAIRED), inner)
    ),
    max_leaves=8,
)
LINES = st.builds(
    "{}Ein Mann sieht {}{}{}".format,
    st.sampled_from(["", " ", "\t- ", "– "]),
    MARKED_UP,
    st.sampled_from([".", "?!", " …", ":", ""]),
    st.sampled_from(["", " ", " 🎉"]),
)
KEPT = re.compile("|".join([*map(re.escape, LITERALS + MARKUP), r"</?\w+>|\*\*|🎉"]))
JUNK = [
    *'"()[]“.?!:,',
    "dog",
    "the",
    "13",
    "77",
    "⒜",
    "%s",
    "{name}",
    "<b>",
    "</i>",
    "**dog**",
    "#tag",
    "👍",
]


def babbling(text):
    rng = random.Random(text)
    return " ".join(rng.choices([*JUNK, *text.split()], k=rng.randint(1, 12)))


def assert_whole(line, output):
    output = re.sub(r"km 12\b(?! km)", "12 km", output)  # a language may put the unit first
    assert Counter(KEPT.findall(output)) == Counter(KEPT.findall(line)), output
    assert re.findall("%[sd]", output) == re.findall("%[sd]", line)
    ElementTree.fromstring("<line>" + "".join(re.findall(r"</?\w+/?>", output)) + "</line>")
    brackets = "".join(re.findall(r"[][()]", output))
    while brackets != (brackets := re.sub(r"\(\)|\[\]", "", brackets)):
        pass
    assert not brackets and len(re.findall('["“”]', output)) % 2 == 0, output
    assert all(output.count(mark) >= line.count(mark) for mark in "([") and not re.search("Tomo|⒜", output)


@pytest.fixture(scope="module")
def models():
    ignorant = translator_of(random_model(longest=40))  # a real network that has learned nothing
    return scripted(copying), scripted(babbling), scripted(babbling, pairs=PAIRS + QUOTING), ignorant


@pytest.mark.parametrize("examples", [40, pytest.param(3000, marks=pytest.mark.long)])
def test_a_model_that_copies_returns_the_line(models, examples):
    @settings(derandomize=True, deadline=None, max_examples=examples, database=None)
    @given(st.lists(LINES, min_size=3, max_size=3))
    def check(lines):
        assert models[0].translate(lines) == lines

    check()
    assert models[0].translate(["Ein Mann sieht 12:5 👍 Hund."]) == ["Ein Mann sieht 12:5 👍 Hund."]


@pytest.mark.parametrize("examples", [15, pytest.param(1000, marks=pytest.mark.long)])
@pytest.mark.parametrize("model", [1, 2, 3])
def test_whatever_the_model_writes_every_span_comes_back_once_and_frames_balance(models, model, examples):
    @settings(derandomize=True, deadline=None, max_examples=examples, database=None)
    @given(st.lists(LINES, min_size=3, max_size=3))
    def check(lines):
        for line, output in zip(
            lines, models[model].translate(lines, beam=1, max_ratio=0.2 if model == 3 else 9), strict=True
        ):
            assert_whole(line, output)

    check()
