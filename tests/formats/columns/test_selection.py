"""No silent guess: the sides are told from the file, or the choice is refused."""

import json
from itertools import chain

import pytest

from nmt.config.schema import DataConfig
from nmt.corpus.corpora import locate
from nmt.errors import UsageError
from tests.data.helpers import opened, pairs_of, surveyed, write

PAIRS = [
    ("The baker opens the door.", "Der Bäcker öffnet die Tür."),
    ("My brother waits.", "Mein Bruder wartet."),
    ("She reads a letter.", "Sie liest einen Brief."),
]
REVERSED = [pair[::-1] for pair in PAIRS]


@pytest.fixture
def table(tmp_path):
    def save(header, row="{en},{de}", name="a.csv", pairs=PAIRS):
        rows = [row.format(n=n, en=en, de=de) for n, (en, de) in enumerate(pairs)]
        return write(tmp_path / name, "\n".join([header, *rows]))

    return save


def read(path, **settings):
    text = opened(path, **settings)
    return list(text.pairs), text.warnings


@pytest.mark.parametrize(
    "header",
    [
        "Source (English),Target (German)",
        "English,German translation",
        "English sentence (original),Translation into German",
        "title_en,title_de",
        "Englisch,Übersetzung Deutsch",
        "English,Translation",
        "Original,German",
        "English,Our version",
        "English:,German:",
        "English（source）,German（target）",
        "What is the English sentence?,Please write its German translation here and take your time.",
        "Source,Target\nEnglish,German",
        "Our corpus,Our corpus\nEnglish,German",
    ],
)
def test_a_header_is_known_by_the_names_in_it(table, header):
    assert read(table(header), langs=("de", "en")) == (REVERSED, [])
    assert read(table(header), langs=("en", "de")) == read(table(header)) == (PAIRS, [])


@pytest.mark.parametrize(
    ("name", "code"), [("Kikuyu", "ki"), ("fon", "Fon"), ("bzd", "Bribri"), ("Sheng", "sheng")]
)
def test_any_language_heads_a_column_and_a_given_name_matches_itself(table, name, code):
    assert read(table(f"English,{name}"), langs=(code, "en")) == (REVERSED, [])
    assert read(table(f"English,{name}")) == (PAIRS, [])


def test_a_pair_in_the_name_may_be_of_any_language(table):
    assert read(table("", "{en}\t{de}", "news.en-fon.tsv"), langs=("fon", "en")) == (REVERSED, [])
    assert read(table("source,target", name="a.en-de.csv"), langs=("de", "en")) == (REVERSED, [])


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("key,English,Kikuyu", "seg-{n},{en},{de}"),
        ("key,old,new", "menu.item_{n},{en},{de}"),
        ("", "seg-{n},{en},{de}"),
        ("", "https://example.org/{n},2024-01-0{n} 10:00,news,{en},0.{n},{de}"),
        ("id,sourceLang,targetLang,sourceString,targetString", "{n},en,de_DE,{en},{de}"),
        ("", "{n},en,de_DE,{en},{de}"),
        ("English,English notes,German,German comment", "{en},Note {n} here,{de},See {n} there"),
    ],
)
def test_the_sides_are_the_columns_that_hold_text(table, header, row):
    assert read(table(header, row)) == (PAIRS, [])


@pytest.mark.parametrize(
    ("name", "header", "row"),
    [
        ("a.csv", "en,de,split\n", "{},{},{}"),
        ("a.tsv", "source\ttarget\tPart\n", "{}\t{}\t{}"),
        ("a.jsonl", "", '{{"en": "{}", "de": "{}", "set": "{}"}}'),
    ],
)
def test_a_column_that_divides_the_rows_into_sets_is_obeyed(tmp_path, name, header, row):
    pairs = [(f"The baker sells {n} loaves.", f"Der Bäcker verkauft {n} Brote.") for n in range(8)]
    sets = ["train", "Train", "dev", "train", "test", "validation", "train", "train"]
    rows = (row.format(*pair, named) for pair, named in zip(pairs, sets, strict=True))
    corpus = {"files": [write(tmp_path / name, header + "\n".join(rows))]}
    for found in surveyed(corpus), surveyed(corpus, valid=corpus, test=corpus):
        assert [*chain(*found.training_blocks(0, ""))] == [pairs[at] for at in (0, 1, 3, 6, 7)]
        assert [each.source for each in found.findings.valid] == [pairs[2][0], pairs[5][0]]
        assert [each.source for each in found.findings.test] == [pairs[4][0]]


def test_columns_of_codes_tell_each_rows_direction(table):
    path = table("1,de,en,Haus,house\n2,en,fr,house,maison", "{n},en,de,{en},{de}")
    pairs, (warning,) = read(path, langs=("en", "de"))
    assert pairs == [("house", "Haus"), *PAIRS]
    assert warning.endswith("line 2: left out as not en and de (1 in all)")


@pytest.mark.parametrize(
    "first",
    [
        ("the", "el"),
        ("English", "Englisch"),
        ("I speak English", "Ich spreche Englisch"),
        ("Hi", "Hallo"),
        ("No", "No"),
    ],
)
def test_no_pair_of_a_word_list_is_taken_for_a_header(table, first):
    pairs = [first, ("door", "Tür"), ("house", "Haus")]
    assert pairs_of(table("", pairs=pairs)) == pairs


@pytest.mark.parametrize(
    ("header", "row", "langs", "doubt"),
    [
        ("", "{en},{de}", ("de", "en"), "does not say which column is de and which en"),
        ("", "{en},{de},Nr. {n} est là.", None, "has text in 3 columns"),
        ("en,de,de", "{en},{de},Nr. {n} ist da.", None, "several columns called de"),
        ("English,German,Kikuyu", "{en},{de},Nr. {n} est là.", None, "has English, German, Kikuyu"),
        ("Source (English),Target,French", "{en},{de},Nr. {n} est là.", None, "Target, French"),
        ("Kikuyu,Luo", "{en},{de}", ("en", "de"), "lacks en or de"),
        ("en-US,de,en-GB", "{en},{de},{en}", ("en", "de"), "has en-US and en-GB, which both match en"),
    ],
)
def test_a_doubt_stops_and_names_the_flag_that_settles_it(table, header, row, langs, doubt):
    with pytest.raises(UsageError, match=f"{doubt}.*--columns"):
        read(table(header, row), langs=langs)
    assert read(table(header, row), langs=langs, columns=(1, 2)) == (PAIRS, [])


@pytest.mark.parametrize("row", ["{en},{de}", "{en},{de},Nr. {n} est là."])
def test_a_stored_run_keeps_the_columns_in_their_order(table, row):
    data = DataConfig(train=[{"files": [table("", row)]}], langs=("en", "de"))
    text = locate(data, is_stored=True).train[0].open()
    assert list(text.pairs) == PAIRS and "reading is kept" in text.warnings[0]


def test_the_same_doubts_stop_in_json(tmp_path):
    rows = [[*pair, f"Nr. {n} est là."] for n, pair in enumerate(PAIRS)]
    with pytest.raises(UsageError, match="text in 3 columns.*--columns"):
        pairs_of(write(tmp_path / "a.json", json.dumps(rows)))
    with pytest.raises(UsageError, match="has English, German, Kikuyu.*--langs"):
        pairs_of(write(tmp_path / "a.json", json.dumps([["English", "German", "Kikuyu"], *rows])))


def test_a_side_that_holds_no_text_needs_the_flag_or_a_header(table):
    for row, content in ("seg-{n},{en}", "keys"), ("{n},{en}", "numbers"):
        with pytest.raises(UsageError, match=f"has {content} in column 1; .*--columns"):
            read(table("", row))
    assert read(table("", "{n},{en}"), columns=(1, 2))[0] == read(table("source,target", "{n},{en}"))[0]


def test_two_scripts_tell_the_direction(table):
    pairs = [("Good morning.", "Доброе утро."), ("Thank you.", "Спасибо.")]
    assert read(table("", pairs=pairs), langs=("ru", "en")) == ([pair[::-1] for pair in pairs], [])
    assert read(table("", pairs=pairs), langs=("en", "ru")) == (pairs, [])


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("no,en,de", "{n},{en},{de}"),
        ("text,translation", "{en},{de}"),
        ("source,text,translation", "news,{en},{de}"),
        ("Values,,,Notes\nid,source,target,score", "{n},{en},{de},0.5"),
    ],
)
def test_a_header_is_found_among_counters_origins_and_groups(table, header, row):
    assert read(table(header, row)) == (PAIRS, [])


def test_labels_are_not_taken_for_a_side_beside_other_text(table):
    with pytest.raises(UsageError, match="has labels in column 1.*--columns"):
        read(table("source,question,target", "news,{en},{de}"))


@pytest.mark.parametrize(
    "header",
    ["Ausgangstext,Zieltext", "Texte source,Texte cible", "原文,译文", "sentence1,sentence2", "col_a,col_b"],
)
def test_a_header_without_a_language_is_no_pair(table, header):
    assert read(table(header)) == (PAIRS, [])


def test_a_pair_about_a_language_is_no_header(table):
    first = ("Translate this German sentence.", "Übersetze diesen Satz aus dem German Reader.")
    assert read(table(",".join(first))) == ([first, *PAIRS], [])


def test_an_untold_direction_stops_and_names_both_orders(tmp_path):
    path = write(tmp_path / "a.json", json.dumps(PAIRS))
    with pytest.raises(UsageError, match="which en; give --columns 1 2 or --columns 2 1"):
        read(path, langs=("de", "en"))
    assert read(path, langs=("de", "en"), columns=(2, 1)) == (REVERSED, [])


@pytest.mark.parametrize("header", ["text,German", "Sentence,de", "question,Target (German)", "input,answer"])
def test_above_sentences_one_name_of_a_side_makes_a_header(table, header):
    assert read(table(header)) == (PAIRS, [])


@pytest.mark.parametrize("first", [("Source", "Quelle"), ("German", "Deutsch"), ("No", "Nein")])
def test_a_short_pair_above_sentences_is_no_header(table, first):
    assert read(table(",".join(first)))[0] == [first, *PAIRS]


def test_a_translation_column_belongs_to_the_only_language_beside_notes(table):
    path = table("Notes,Translation,English", "Checked on day {n} again,{de},{en}")
    assert read(path) == (PAIRS, []) and read(path, langs=("de", "en")) == (REVERSED, [])


def test_scripts_turn_a_source_and_a_target_round(table):
    pairs = [("Good morning.", "Доброе утро."), ("Thank you.", "Спасибо.")]
    path = table("source,target", pairs=pairs)
    assert read(path, langs=("ru", "en")) == ([pair[::-1] for pair in pairs], [])
    assert read(path, langs=("en", "ru")) == (pairs, [])


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("id,de", "{n},{de}"),
        ("no,remark,en,ours", "{n},{de},{en},{de}"),
    ],
)
def test_numbers_are_not_taken_for_a_missing_side(table, header, row):
    with pytest.raises(UsageError, match="--columns"):
        read(table(header, row))


def test_a_header_that_may_be_a_pair_of_words_is_refused(table):
    with pytest.raises(UsageError, match="line 1: 'Yes' and 'Ja' may be a pair, or languages"):
        read(table("Yes,Ja"))
    assert read(table("bzd,es"), langs=("bzd", "es")) == (PAIRS, [])


def test_an_empty_column_of_the_same_name_is_no_rival(table):
    assert read(table("fr,Translation into German,fr", "{en},{de},")) == (PAIRS, [])


@pytest.mark.parametrize(("record", "cause"), [({"n": 1}, "no field"), ({"de": "Ja"}, "only one field, de")])
def test_records_without_two_texts_are_refused(tmp_path, record, cause):
    with pytest.raises(UsageError, match=f"has text in {cause}"):
        read(write(tmp_path / "a.jsonl", json.dumps(record)))
