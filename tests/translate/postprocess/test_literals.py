"""Numbers, placeholders and tags come through, whatever the model does. The sentences are model-written."""

import re

import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from nmt import UsageError
from nmt.spans.patterns import ADDRESS
from tests.search.helpers import random_model, translator_of
from tests.translate.helpers import PAIRS, WORDS, best, copying, scripted, word_for_word

NUMBERS = [
    "37",
    "4711",
    "12.5",
    "10 000",
    "14:30",
    "12.05.2026",
    "2026-12-24",
    "19 €",
    "$5",
    "-3 °C",
    "٣٧",
]
PLACEHOLDERS = [
    *["%s", "%d", "%5.2f", "%1$s", "%(name)s", "%@", "%lld", "%1", "%NAME%", "{}", "{0}", "{name!r:>10}"],
    *[
        "{n, number}",
        "{d, date, short}",
        "{{ name }}",
        "{ $name }",
        "{ -brand }",
        "{ NUMBER($n) }",
        "%{count}",
    ],
    *["%<name>s", "#{name}", "$1", "$NAME", "${name}", "$(pwd)", ":name", "[X4X]", '<x id="2"/>', "<x1/>"],
    *['<ph id="1">&lt;br&gt;</ph>', "<code>x = 1</code>", "&amp;", "\\n", "<br>", '<img alt="a > b">'],
    *["https://a.org/x_(y)?z=1&%20", "ann@a.org", "H1N1", "C₆H₁₂O₆", "Ca²⁺", "km²", "👍🏽", "🇩🇪", "→"],
    *["%S", "#sommer2026", "@anna_b", "`Strg`+`Alt`", ":ref:`handbuch`", ":smile:", "\\N", "&brandName;"],
    *["https://{ $host }/hilfe", "{{< icon >}}", '[gallery id="x"]', "user_name", "/etc/passwd", "--help"],
]
MODELS = {
    "right": word_for_word,
    "garbling": lambda text: re.sub(r"\d{3,}|\d+[.,:]\d+", "112", word_for_word(text)),
    "dropping": lambda text: " ".join(WORDS[word] for word in text[:-1].split() if word in WORDS) + ".",
    "stuttering": lambda text: re.sub(r"\S*\d\S*|Tomo", r"\g<0> and \g<0>", word_for_word(text)),
    "deaf": lambda text: "Some people are outside.",
}
each_model = pytest.mark.parametrize("model", MODELS)


def seeded(examples):
    return settings(derandomize=True, deadline=None, max_examples=examples, database=None)


@pytest.mark.parametrize("notes", [False, True])
@each_model
def test_each_number_comes_out_once_and_unchanged(model, notes):
    outputs = scripted(MODELS[model], notes=notes).translate([f"Ein Hund sieht {n} Bälle." for n in NUMBERS])
    for number, output in zip(NUMBERS, outputs, strict=True):
        assert f" {number} " in f" {output[:-1]} " and re.findall(r"\d+", output) == re.findall(
            r"\d+", number
        )
        assert model not in ("right", "garbling") or output == f"A dog sees {number} balls."


def test_a_number_is_shown_as_it_is_and_then_as_one_that_the_model_copies():
    translator = scripted(MODELS["garbling"])
    found = best(translator, "Ein Hund sieht 4711 Bälle.")
    assert (translator.read, found.warnings) == (
        ["Ein Hund sieht 4711 Bälle.", "Ein Hund sieht 13 Bälle."],
        {},
    )


def test_a_number_that_had_to_be_put_back_by_force_is_a_warning():
    assert best(scripted(MODELS["dropping"]), "Ein Hund sieht 37 Bälle.").warnings["number"] == "37"


@each_model
@pytest.mark.parametrize(
    ("langs", "source", "expected"),
    [
        (("de", "en"), "1.299,50", "1,299.50"),
        (("de", "en"), "1.299", "1,299"),
        (("de", "en"), "1,299", "1.299"),
        (("de", "en"), "1'299.50", "1'299.50"),
        (("de", "en"), "192.168.100.200", "192.168.100.200"),
        (("en", "de"), "12,34,567.5", "12.34.567,5"),
        (("en", "fr"), "$1,000", "$1.000"),
        (("src", "tgt"), "1.299,50", "1.299,50"),
        (("de", "tgt"), "1.299,50", "1.299,50"),
        (("src", "en"), "1.299", "1.299"),
    ],
)
def test_an_amount_keeps_its_value_in_the_targets_spelling(model, langs, source, expected):
    found = scripted(MODELS[model], langs=langs).translate([f"Ein Hund sieht {source} Bälle.", source])
    assert f" {expected} " in f" {found[0][:-1]} " and found[1] == expected


@pytest.mark.parametrize("amount", ["5 mg", "12 km/h", "-3 °C", "20 Euro", "USD 40", "US$5", "3 GB", "50%"])
def test_a_unit_or_sign_that_the_model_drops_comes_back(amount):
    translator = scripted(lambda text: f"A dog sees {re.search('[0-9]+', text)[0]} balls.")
    assert translator.translate([f"Ein Hund sieht {amount} Bälle."]) == [f"A dog sees {amount} balls."]


def test_a_unit_that_the_model_parts_from_its_number_is_put_back_beside_it():
    translator = scripted(lambda text: f"A km dog sees {re.search('[0-9]+', text)[0]} balls.")
    assert " 12 km " in translator.translate(["Ein Hund sieht 12 km Bälle."])[0]


@pytest.mark.parametrize("address", ["http://a.org/b", "http://a.org/?x[]=1", "http://[::1]:80/a"])
def test_an_address_leaves_out_the_bracket_around_it(address):
    assert regex.search(ADDRESS, f"Siehe [{address}].", regex.VERBOSE)[0] == address


def test_a_unit_that_the_training_text_translates_is_translated():
    units = [(f"{source[:-1]} 5 km.", f"{target[:-1]} 5 versts.") for source, target in PAIRS[:40]]
    translator = scripted(lambda text: word_for_word(text).replace("km", "versts"), pairs=(*PAIRS, *units))
    assert translator.translate(["Ein Hund sieht 12 km."]) == ["A dog sees 12 versts."]


@pytest.mark.parametrize(
    "code",
    ["DE02 1203 0000 0000 2020 51", "+49 30 1234567", "(030) 123-4567", "v2.10", "1.2.3-rc1", "1,5e-3"],
)
def test_a_code_is_one_literal(code):
    translator = scripted()
    found = best(translator, f"Ein Hund sieht {code} im Park.")
    assert (found.text, found.warnings) == (f"A dog sees {code} in-the park.", {})
    assert translator.read[0] in ("Ein Hund sieht 13 im Park.", "Ein Hund sieht Tomo im Park.")


@pytest.mark.parametrize("notes", [False, True])
def test_a_number_word_never_becomes_another_number(notes):
    def miscounting(text):
        return word_for_word(text).replace("vierzig", "four").replace("zweihundertzwölf", "two hundred")

    lines = [f"Ein Hund sieht {word} Bälle." for word in ("vierzig", "zweihundertzwölf")]
    assert scripted(miscounting, notes=notes).translate(lines) == [
        f"A dog sees {n} balls." for n in (40, 212)
    ]
    right = scripted(lambda text: "A dog sees forty balls.", notes=notes)
    assert right.translate(lines[:1]) == ["A dog sees forty balls."]


@pytest.mark.parametrize("options", [{}, {"attention": True}])
def test_a_common_number_word_is_checked_too(options):
    pairs = tuple((source.replace("5", "fünf"), target.replace("5", "five")) for source, target in PAIRS)
    for written, expected in (("five", "five"), ("six", "5")):
        translator = scripted(
            lambda text, written=written: word_for_word(text).replace("fünf", written), pairs=pairs
        )
        assert (
            best(translator, "Ein Hund sieht fünf Bälle.", **options).text == f"A dog sees {expected} balls."
        )


@pytest.mark.parametrize("garbled", ["Tomos", "Tomo and Toma", "Tomo's Tomo", "⒜ Tomo"])
def test_no_stand_in_reaches_the_output(garbled):
    translator = scripted(
        lambda text: word_for_word(text).replace("Tomo", garbled) if "Tomo" in text else "A."
    )
    (output,) = translator.translate(["Ein Hund sieht {name}."])
    assert output.count("{name}") == 1 and not re.search("Tom|⒜", output)


def test_numbers_follow_the_habits_of_the_training_text():
    habits = [
        (f"Ein Hund sieht {n},5 und 1.00{n} Bälle.", f"A dog sees {n}.5 and 1,00{n} balls.") for n in range(9)
    ]
    habits += [(f"{source[:-1]} mit 2.", f"{target[:-1]} two.") for source, target in PAIRS[:8]]
    translator = scripted(
        lambda text: MODELS["garbling"](text).replace(" 2 ", " two "), pairs=(*PAIRS, *habits)
    )
    lines = [f"Ein Mann sieht {number} Bälle." for number in ("4.711,25", "2", "12.05.2026")]
    assert translator.translate(lines) == [
        f"A man sees {n} balls." for n in ("4,711.25", "two", "12.05.2026")
    ]
    miscounting = scripted(lambda text: "A man sees two balls.", pairs=(*PAIRS, *habits))
    assert "3" in miscounting.translate(["Ein Mann sieht 3 Bälle."])[0]


def test_two_numbers_with_the_same_digits_each_keep_their_place():
    assert scripted(lambda text: "A 15 b 1,5 c.").translate(["Ein 1,5 c 15 b."]) == ["A 15 b 1.5 c."]


def test_a_decimal_with_three_digits_is_not_taken_for_thousands():
    habits = [(f"Ein Hund sieht {n},5 und 1.00{n}.", f"A dog sees {n}.5 and 1 00{n}.") for n in range(9)]
    translator = scripted(MODELS["garbling"], pairs=(*PAIRS, *habits))
    assert translator.translate(["Ein 1,716 Hut.", "Ein 1.716 Hut."]) == ["A 1.716 hat.", "A 1 716 hat."]


def test_what_is_taken_out_or_put_in_by_force_leaves_words_whole():
    assert scripted(lambda text: "COVID-19 a COVID-19 b.").translate(["COVID-19 und b."]) == ["COVID-19 a b."]
    assert scripted(lambda text: "A l'b-c.", order=(0, 2)).translate(["Ein 37 b."]) in (
        ["37 A l'b-c."],
        ["A 37 l'b-c."],
    )


def test_digits_take_the_script_of_the_training_text():
    pairs = [(source, target.replace("5", "५")) for source, target in PAIRS]
    assert scripted(pairs=pairs).translate(["Ein Mann sieht 4711 Bälle."]) == ["A man sees ४७११ balls."]


@pytest.mark.parametrize(
    ("notes", "number", "read"),
    [(False, "347", "13"), (False, "34", "34"), (False, "3:47", "3:47"), (True, "347", "347")],
)
def test_a_model_that_has_seen_few_numbers_is_spared_a_long_one(notes, number, read):
    words = " ".join(first + second for first in "abcdefghij" for second in "klmnopqrst")
    translator = scripted(notes=notes, pairs=(*PAIRS, *[(words, words)] * 3))  # they crowd out digits
    assert translator.translate([f"Ein Mann sieht {number} Bälle."]) == [f"A man sees {number} balls."]
    assert translator.read == [f"Ein Mann sieht {read} Bälle."]


def test_no_attempt_repeats_the_one_before():
    translator = scripted(MODELS["deaf"])
    translator.translate(["Ein Hund sieht {name}."], glossary={"Hund": "dog"})
    assert len(set(translator.read)) == 3


def test_an_english_ordinal_gets_its_own_ending():
    translator = scripted(lambda text: "The 13th dog.", notes=False)
    assert translator.translate(["Ein 102ter Hund."]) == ["The 102nd dog."]


def test_a_number_that_the_model_writes_for_a_word_stays_and_is_a_warning():
    found = best(scripted(lambda text: text.replace("beide", "2")), "Ein Hund sieht beide und 37 Bälle.")
    assert (found.text, found.warnings["number"]) == ("Ein Hund sieht 2 und 37 Bälle.", "2")


@pytest.mark.parametrize("notes", [False, True])
@each_model
def test_each_placeholder_comes_out_once(model, notes):
    lines = [f"Ein Hund sieht {each} im Park." for each in PLACEHOLDERS]
    outputs = scripted(MODELS[model], notes=notes).translate(lines)
    for each, output in zip(PLACEHOLDERS, outputs, strict=True):
        assert output.count(each) == 1 and not re.search(r"Tomo|\d", output.replace(each, "")), output
        assert model != "right" or output == f"A dog sees {each} in-the park."


def test_unnumbered_placeholders_keep_their_order_and_numbered_ones_move():
    translator = scripted(lambda text: " ".join(text[:-1].split()[::-1]) + ".", order=(2, 1, 0))
    found = best(translator, "%s sieht %d.")
    assert (found.text, list(found.warnings)) == ("%s sieht %d.", ["placeholder"])
    assert translator.translate(["%1$s sieht %2$d."]) == ["%2$d sieht %1$s."]


def test_a_placeholder_takes_no_ending_from_its_stand_in():
    assert scripted(lambda text: "The 13th b.", notes=False).translate(["Ein $NAME b."]) == ["The $NAME b."]


def test_a_placeholder_that_the_model_makes_up_is_taken_out():
    assert scripted(lambda text: "A <b>dog %s sees.").translate(["Ein Hund."]) == ["A dog sees."]


def test_tags_go_around_the_aligned_words():
    translator = scripted(lambda text: "The ball sees a dog.", order=(3, 4, 2, 0, 1))
    line = '<g id="1">Ein <b>Hund</b></g> sieht den<x id="2"/> <i>Ball</i>.'
    assert translator.translate([line]) == ['The<x id="2"/> <i>ball</i> sees <g id="1">a <b>dog</b></g>.']


@pytest.mark.parametrize(
    ("line", "order", "wanted"),
    [
        ("Ein Hund sieht <b>5</b> Bälle.", (0, 1, 2, 3, 3), "A dog sees <b>5</b> balls."),
        ("Ein Hund sieht den <b>Ball</b>.", (0, 1, 2, 3, 3, 4), "A dog sees the <b>ball</b>."),
    ],
    ids=["a number takes no word with it", "a word's pair never holds only the stop"],
)
def test_vague_attention_does_not_mislead_a_pair(line, order, wanted):
    result = scripted(order=order).translate([line])[0]
    assert re.search("<b>[^. ]+</b>", result)
    assert re.sub("</?b>", "", result) == re.sub("</?b>", "", wanted)


def test_blocks_and_icu_branches_are_translated_apart():
    lines = [
        "<h1>Haus</h1><p>Ein Hund.<br>Ein Mann.</p>",
        "{n, plural, one {# Ball} other {{who} sieht # Bälle}}",
    ]
    assert scripted().translate(lines) == [
        "<h1>house</h1><p>A dog.<br>A man.</p>",
        "{n, plural, one {# ball} other {{who} sees # balls}}",
    ]


def test_the_users_own_pattern_is_protected():
    translator = scripted()
    assert translator.translate(["Ein Hund sieht ~Ball~ und %s."], protect_pattern=r"~\w+~") == [
        "A dog sees ~Ball~ and %s."
    ]
    with pytest.raises(UsageError, match="--protect-pattern .* is no regular expression"):
        translator.translate([], protect_pattern=["("])


@pytest.fixture(scope="module")
def copier():
    return scripted(copying)


PIECES = st.text(max_size=8) | st.sampled_from(
    [*PLACEHOLDERS, *NUMBERS, "\n", "\r", "\u2028", "\ufdd0", ". ", " ", "ẞİ", "<b>", "</b>", "<p>", "Hund"]
)


@seeded(60)
@given(st.lists(st.lists(PIECES, max_size=8).map("".join), max_size=4), st.booleans())
def test_any_unicode_line_gives_exactly_one_line(copier, lines, protect):
    found = list(copier.search(lines, protect=protect, attention=True))
    assert len(found) == len(lines)
    for line, (translation,) in zip(lines, found, strict=True):
        assert len(f"{translation.text}.".splitlines()) == 1
        words = len(line.replace("\0", " ").split()), len(translation.text.split())
        assert all(0 <= i < words[0] and 0 <= j < words[1] for i, j in translation.alignment)


@pytest.mark.parametrize(
    "options", [{"n_best": 3}, {"sample": True, "n_best": 3}, {"prefix": "dog"}, {"no_repeat": 2}]
)
def test_the_options_of_the_search_work_on_several_sentences(options):
    ensemble = translator_of(random_model(longest=40), random_model(seed=1, longest=40))
    (found,) = ensemble.search(["hund sieht 4711 baum! rot %s blau!"], max_ratio=0.2, **options)
    assert len(found) == options.get("n_best", 1)
    assert [each.score for each in found] == sorted((each.score for each in found), reverse=True)
    for each in found:
        assert (each.text.count("4711"), each.text.count("%s"), each.pieces.count("</s>")) == (1, 1, 2)
        assert each.text.startswith(options.get("prefix", ""))
