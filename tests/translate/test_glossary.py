import unicodedata

import pytest

from nmt import UsageError
from nmt.formats.reader import ReadOptions
from nmt.translate.glossary import Glossary
from nmt.translate.resource_files import read_glossary
from tests.search.helpers import learned_model, translator_of
from tests.translate.helpers import scripted

TERMS = {"Hund": "hound", "alter Mann": "elder"}
TBX2 = """<martif type="TBX" xml:lang="en"><text><body>
<termEntry><langSet xml:lang="en-GB">
  <tig><term>cur</term><termNote type="administrativeStatus">deprecatedTerm-admn-sts</termNote></tig>
  <tig><term>hound</term></tig><tig><term>canine</term></tig></langSet>
  <langSet xml:lang="fr"><tig><term>chien</term></tig></langSet>
  <langSet xml:lang="de"><ntig><termGrp><term>Hund</term></termGrp></ntig></langSet></termEntry>
<termEntry><langSet xml:lang="de"><tig><term>alter
  <hi>Mann</hi></term></tig></langSet>
<langSet xml:lang="en"><tig><term>elder</term></tig></langSet></termEntry>
<termEntry><langSet xml:lang="de"><tig><term>allein</term></tig></langSet></termEntry>
</body></text></martif>"""
TBX3 = TBX2.replace("martif", "tbx").replace('type="TBX"', 'xmlns="urn:iso:std:iso:30042:ed-2"')
FILES = {
    "plain.tsv": "# ours\n\nHund\thound\nalter Mann\telder\ta note\nHund\tdog\nKatze\t\n",
    "header.tsv": "Note\tEnglish\tGerman\nmascot\thound\tHund\n\telder\talter Mann\n",
    "sheet.csv": '\ufeffTerms\r\nDeutsch;Englisch\r\n# old; new\r\n"Hund";hound\r\nalter Mann;elder\r\n',
    "terms.en-de.tsv": "hound\tHund\nelder\talter Mann\n",
    "lines.jsonl": '{"en": "hound", "de": "Hund"}\n{"de": "alter Mann", "en": "elder"}\n',
    "two.tbx": TBX2,
    "three.tbx": TBX3.replace("termEntry", "conceptEntry")
    .replace("langSet", "langSec")
    .replace("tig>", "termSec>")
    .replace("ntermSec", "termSec"),
}


def read(folder, name, text):
    (folder / name).write_bytes(text.encode())
    return read_glossary(folder / name, ReadOptions(langs=("de", "en")))


def matches(terms, line, language="de"):
    return [
        (line[start:end], entry.target)
        for start, end, entry in Glossary(terms, language).find(line, 0, len(line))
    ]


@pytest.mark.parametrize("name", FILES)
def test_a_glossary_is_read_as_a_training_table_is_or_from_tbx(tmp_path, name):
    assert read(tmp_path, name, FILES[name]) == TERMS


def test_a_header_and_what_is_skipped_are_logged(tmp_path, caplog):
    with caplog.at_level("INFO"):
        read(tmp_path, "a.tsv", FILES["header.tsv"])
        read(tmp_path, "b.tsv", FILES["plain.tsv"])
    assert "a.tsv, line 1: taken for a header, not a term: Note | English | German" in caplog.text
    assert (
        "b.tsv, line 5: a term's second translation" in caplog.text
        and "b.tsv, line 6: no term or" in caplog.text
    )


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.tsv", "# nothing\n", "holds no"),
        ("a.tsv", "Hund hound\n", "line 1: no tab"),
        ("a.tsv", "a\tb\n" + "x" * 501 + "\ty\n", "line 2: a term is longer"),
        ("a.tsv", "French\tEnglish\nchien\tdog\n", "lacks de"),
        ("a.tsv", 'a\tb\n"c\td"\te\n', "line 2: a quotation mark is not closed"),
        ("a.csv", "a,b\nc,d\ne,f,g\n", "line 3: more cells"),
        ("a.tbx", "<martif>\n<term></martif>", "line 2: not valid XML: mismatched tag"),
    ],
)
def test_a_bad_glossary_is_refused_with_its_cause(tmp_path, name, text, cause):
    with pytest.raises(UsageError, match=cause):
        read(tmp_path, name, text)


@pytest.mark.parametrize(
    ("term", "line", "matched", "language"),
    [
        ("Hund", "Ein HUND, ein hund.", ["HUND", "hund"], "de"),
        ("Straße", "DIE STRASSE", ["STRASSE"], "de"),
        ("Bär", unicodedata.normalize("NFD", "Ein Bär"), [unicodedata.normalize("NFD", "Bär")], "de"),
        ("Pia's Laden", "vor Pia’s\xa0La\xadden.", ["Pia’s\xa0La\xadden"], "de"),
        ("Katze\u200f", "Eine Katze rennt", ["Katze"], "de"),
        ("Hund", "Hundes Seehund", [], "de"),
        ("Hund*", "Hund Hundes Seehund", ["Hund", "Hundes"], "de"),
        ("US", "Tell us of the US.", ["US"], "en"),
        ("İzmir", "izmir'de İZMİR", ["izmir", "İZMİR"], "tr"),
        ("백신", "백신을 백신에서는 백신접종", ["백신", "백신"], "ko"),
        ("کتاب", "کتاب\u200cخانه و کتاب", ["کتاب"], "fa"),
        ("لقاح", "وباللقاح تلقاح", ["لقاح"], "ar"),
        ("疫苗", "新疫苗来了", ["疫苗"], "zh"),
        ("टीका", "टीकाकरण और टीका", ["टीका"], "hi"),
    ],
)
def test_a_term_matches_across_forms_but_not_inside_another_word(term, line, matched, language):
    assert [text for text, _ in matches({term: "x"}, line, language)] == matched


def test_the_longest_term_wins_and_then_the_one_in_the_same_case():
    terms = {"Weg": "path", "weg": "away", "Weg*": "any", "Weg zum Haus": "drive"}
    assert [target for _, target in matches(terms, "weg Weg Weg zum Haus Wege")] == [
        "away",
        "path",
        "drive",
        "any",
    ]


def test_a_term_that_the_model_would_copy_or_garble_comes_once_with_no_twin():
    glossary = {"6990": "6990", "Xylokraxler": "gadget", "Windows 10": "Windows 10"}
    lines = [f"Ein Mann sieht {term} im Park." for term in glossary]
    assert scripted().translate(lines, glossary=glossary) == [
        f"A man sees {t} in-the park." for t in glossary.values()
    ]


def test_a_known_word_is_replaced_in_the_search_and_follows_capitals():
    lines = ["rot hund sieht baum", "rot HUND sieht baum", "ROT HUND SIEHT BAUM", "hund"]
    assert translator_of(learned_model()).translate(lines, glossary={"hund": "cat"}) == [
        *["red cat sees tree"] * 2,
        *["RED CAT SEES TREE", "cat"],
    ]
