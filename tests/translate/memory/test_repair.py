import random
import re

import pytest

from tests.translate.helpers import OBJECTS, PAIRS, best, scripted, word_for_word

SOURCE, HUMAN = "Ein Hund sieht den Ball im Park.", "A hound spots the ball in-the park."


@pytest.fixture
def translate(tmp_path):
    def translated(line, *units, translator=None, **options):
        path = tmp_path / "memory.tsv"
        rows = [("de", "en"), *(units or [(SOURCE, HUMAN)])]
        path.write_text("".join(f"{source}\t{target}\n" for source, target in rows), encoding="utf-8")
        return best(translator or scripted(sureness=0.5), line, memory=path, **options)

    return translated


@pytest.mark.parametrize(
    ("line", "wanted"),
    [
        ("Ein Hund sieht das Haus im Park.", "A hound spots the house in-the park."),
        ("Ein Hund trägt den Ball im Park.", "A hound carries the ball in-the park."),
        ("Ein Mann sieht den Ball im Park.", "A man spots the ball in-the park."),
        ("Ein Hund sieht den Ball.", "A hound spots the ball."),
        ("Ein Hund sieht den Ball im Park und 5 Bälle.", "A hound spots the ball in-the park and 5 balls."),
        ("Ein Hund sieht den Ball im Park!", "A hound spots the ball in-the park!"),
        ("Ein Hund sieht den Ball im Park", "A hound spots the ball in-the park"),
        ("EIN HUND SIEHT DEN BALL IM PARK.", "A HOUND SPOTS THE BALL IN-THE PARK."),
        ("ein Hund sieht den Ball im Park.", "a hound spots the ball in-the park."),
        ('  "Ein Hund sieht den Ball im Park."', '  "A hound spots the ball in-the park."'),
        ("Ein Hund sieht <b>den Ball</b> im Park.", "A hound spots <b>the ball</b> in-the park."),
        (f"Eine Frau. {SOURCE[:-1]}!", f"A woman. {HUMAN[:-1]}!"),
    ],
)
def test_a_near_match_keeps_the_persons_words_and_gets_what_differs(translate, line, wanted):
    found = translate(line)
    assert (found.text, found.origin) == (wanted, "machine" if "Frau" in line else "repaired")


@pytest.mark.parametrize(
    ("unit", "line", "wanted"),
    [
        (
            ("Ein Mann sucht 12 Bälle.", "12 balls, sought by a man."),
            "Ein Mann sucht 7 Bälle.",
            "7 balls, sought by a man.",
        ),
        (
            ("%s sucht den Hut.", "The hat is sought by %s."),
            "{name} sucht den Hut.",
            "The hat is sought by {name}.",
        ),
        (
            ("Hut: https://a.example/one", "Bonnet: https://a.example/one"),
            "Hut: www.b.example",
            "Bonnet: www.b.example",
        ),
        (
            ("<i>Ein Mann</i> sucht.", "<i>A chap</i> is searching."),
            "Ein Mann sucht.",
            "A chap is searching.",
        ),
        (("Das &Haus", "The &Cottage"), "Das Haus", "The Cottage"),
        (("Das Haus", "The Cottage"), "Das _Haus", "T_he Cottage"),
    ],
)
def test_a_match_that_differs_only_in_literals_and_markup_is_as_good_as_exact(translate, unit, line, wanted):
    assert translate(line, unit).text == wanted


def test_a_far_match_gives_way_to_a_machine_that_is_sure(translate):
    line, translators = "Ein Hund sieht den Ball.", (scripted(sureness=each) for each in (0.5, 0.9))
    assert [translate(line, translator=each).origin for each in translators] == ["repaired", "machine"]


def test_a_word_is_replaced_where_the_person_put_it(translate):
    unit = "Ein Mann sucht den Hut im Park.", "In-the park, the hat is sought by a man."
    found = translate("Ein Hund sucht den Hut im Park.", unit)
    assert found.text == "In-the park, the hat is sought by a dog."


def dropping(word):
    return lambda text: word_for_word(text.replace(f" {word}", ""))


@pytest.mark.parametrize("langs", [("de", "en"), ("de", "xx"), ("xx", "en"), ("xx", "yy")])
@pytest.mark.parametrize("script", [word_for_word, dropping("nicht")])
def test_a_match_that_differs_in_a_negation_never_passes_unrepaired(tmp_path, langs, script):
    path, translator = tmp_path / "memory.tsv", scripted(script, langs=langs, sureness=0.4)
    negated = "Ein Hund sieht den Ball nicht im Park.", "A hound doesn't spot the ball in-the park."
    for unit, line in (negated, SOURCE), ((SOURCE, HUMAN), negated[0]):
        for other in "Ball", "Haus":
            path.write_text("\t".join(unit) + "\n", encoding="utf-8")
            found = best(translator, line.replace("Ball", other), memory=path)
            is_negated = bool(re.search("n't|nicht", found.text))
            assert found.origin == "machine" or is_negated == ("nicht" in line), found.text


def test_a_number_in_words_that_cannot_be_replaced_leaves_the_line_to_the_machine(translate):
    unit = "Ein Mädchen sieht 5 Bälle.", "A handful of balls is seen by a girl."
    assert "6" in translate("Ein Mädchen sieht 6 Bälle.", unit).text
    unit = "Ein Mädchen sieht 5 Bälle.", "Five balls, seen by a girl."
    assert "five" not in translate("Ein Mädchen sieht 6 Bälle.", unit).text.lower()


def test_no_repair_has_other_numbers_placeholders_or_tags_than_its_line(translate):
    rng, translator, repaired = random.Random(0), scripted(sureness=0.4), 0
    marks = ["{} 3", "{} 14", "{} %s", "{} %d", "{} {{n}}", "<b>{}</b>", "({})", "{}", "{}"]

    def marked(pair):
        words = [side[:-1].split() for side in pair]
        for at in rng.sample(range(len(words[0])), 2):
            mark = rng.choice(marks)
            for side in words:
                side[at] = mark.format(side[at])
        return [" ".join(side) + "." for side in words]

    def literals(text):
        return sorted(re.findall(r"\d+|\{n\}", text)), re.findall("%.", text), re.findall("</?b>|[()]", text)

    for pair in PAIRS[:150]:
        source, target = marked(pair)
        line = marked(pair)[0].replace(*rng.sample(list(OBJECTS), 2))
        found = translate(line, (source, target.replace("A ", "Some ")), translator=translator)
        assert literals(found.text) == literals(line), (source, line)
        repaired += found.origin == "repaired"
    assert repaired > 75


def test_a_glossarys_term_beats_the_match(translate):
    found = translate("Ein Hund sieht das Haus im Park.", glossary={"Hund": "dachshund"})
    assert "dachshund" in found.text


def test_the_machines_own_translation_is_the_next_best(tmp_path):
    (path := tmp_path / "memory.tsv").write_text(f"de\ten\n{SOURCE}\t{HUMAN}\n", encoding="utf-8")
    line = "Ein Hund sieht das Haus im Park."
    found = next(scripted().search([line], memory=path, n_best=2))
    assert [(each.text, each.origin) for each in found] == [
        ("A hound spots the house in-the park.", "repaired"),
        ("A dog sees the house in-the park.", "machine"),
    ]
    assert scripted().translate([line], memory=path) == [found[0].text]
    assert scripted().translate([line], memory=path, sample=True) == [found[1].text]
