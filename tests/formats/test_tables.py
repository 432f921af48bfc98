import csv
import gzip
import io
import random

import pytest

from nmt.corpus.corpora import CorpusFiles
from nmt.errors import UsageError
from nmt.formats.reader import ReadOptions
from nmt.formats.tables import tsv_header, tsv_row
from tests.data.helpers import opened, pairs_of, write

PAIRS = [
    ("Hello, world.", "Hallo, Welt."),
    ('He said "no"; she left.', "Er sagte „nein“; sie ging."),
    ("Good morning", "Guten Morgen"),
    ("42", "42"),
]
REVERSED = [pair[::-1] for pair in PAIRS]


def table(rows, **dialect) -> str:
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def tabbed(rows) -> str:
    return "".join("\t".join(row) + "\n" for row in rows)


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize(
    ("name", "separator"), [("a.csv", ","), ("a.CSV", ";"), ("a.csv", "\t"), ("a.tsv", "\t"), ("a.txt", ";")]
)
@pytest.mark.parametrize("top", [[], [("en", "de")], [("Source text", "TARGET")], [(" English ", "Deutsch")]])
def test_a_spreadsheets_file_reads_as_its_cells(tmp_path, name, separator, quoting, top):
    text = table(
        [*top, *PAIRS[:2], (), ("", ""), *PAIRS[2:], *PAIRS * 3], delimiter=separator, quoting=quoting
    )
    assert pairs_of(write(tmp_path / name, "\ufeff" + text)) == PAIRS * 4


@pytest.mark.parametrize(
    "title",
    [[("My corpus",)], [("My corpus", ""), ("", "")], [("Exported", "by the office"), ()], [("sep=;",)]],
)
def test_title_rows_above_the_header_are_skipped(tmp_path, title):
    text = table([*title, ("en", "de"), *PAIRS], delimiter=";").replace('"sep=;"', "sep=;")
    assert pairs_of(write(tmp_path / "a.csv", text)) == PAIRS


def test_quotation_marks_in_plain_tab_separated_text_are_text(tmp_path):
    pairs = [('"Hello, Tom."', '"Hallo, Tom."'), ('"Go," she said.', '"Geh'), ('he went"', "er ging, ja")]
    assert pairs_of(write(tmp_path / "a.txt.gz", gzip.compress(tabbed(pairs).encode()))) == pairs


@pytest.mark.parametrize(
    "first", [("It is", "Es ist"), ("No.", "Nein."), ("English", "Englisch?"), ("Hi", "Hallo")]
)
def test_a_short_first_pair_is_not_taken_for_a_header(tmp_path, first):
    assert pairs_of(write(tmp_path / "a.tsv", tabbed([first, *PAIRS]))) == [first, *PAIRS]


@pytest.mark.parametrize("separator", [",", "\t"])
def test_a_line_break_in_a_cell_becomes_a_space(tmp_path, separator):
    text = table([("one\r\ntwo", "eins\nzwei"), *PAIRS], delimiter=separator)
    assert pairs_of(write(tmp_path / "a.csv", text)) == [("one two", "eins zwei"), *PAIRS]


def test_langs_pick_named_columns_in_any_letter_case(tmp_path):
    rows = [("ID", "French", "DE", "en-GB"), *((f"s{n}", "oui", de, en) for n, (en, de) in enumerate(PAIRS))]
    path = write(tmp_path / "a.csv", table(rows))
    assert pairs_of(path, langs=("en", "de")) == PAIRS
    assert pairs_of(path, langs=("german", "EN-gb")) == REVERSED
    assert pairs_of(path, columns=(3, 4)) == REVERSED
    assert opened(path, columns=(2, 4)).langs == ("fr", "en-GB")
    with pytest.raises(UsageError, match="has French, DE, en-GB; .*--langs"):
        pairs_of(path)
    with pytest.raises(UsageError, match="lacks .*zu.*it has French, DE, en-GB"):
        pairs_of(path, langs=("en", "zu"))
    with pytest.raises(UsageError, match="column 5, but .* has only 4"):
        pairs_of(path, columns=(1, 5))


def test_langs_pick_columns_with_any_names(tmp_path):
    path = write(tmp_path / "a.csv", table([("Old spelling", "New spelling"), *PAIRS]))
    assert pairs_of(path, langs=("new spelling", "old spelling")) == REVERSED


def test_source_and_target_are_found_in_either_order(tmp_path):
    path = write(
        tmp_path / "a.csv", table([("target", "note", "source"), *((de, "ok", en) for en, de in PAIRS)])
    )
    assert pairs_of(path) == pairs_of(path, langs=("en", "de")) == PAIRS


def test_without_a_header_the_first_two_text_columns_are_read(tmp_path):
    path = write(tmp_path / "a.txt", tabbed((str(n), "", *pair, "CC BY") for n, pair in enumerate(PAIRS)))
    assert pairs_of(path) == PAIRS


def test_a_mostly_untranslated_column_is_still_the_target(tmp_path):
    path = write(tmp_path / "a.txt", tabbed([("yes", "ja", "note"), *[("later", "", "note")] * 5]))
    assert pairs_of(path) == [("yes", "ja"), *[("later", "")] * 5]


def test_a_language_pair_in_the_name_tells_the_columns(tmp_path):
    path = write(tmp_path / "talks.en-de.txt", tabbed(PAIRS))
    assert opened(path).langs == ("en", "de")
    assert pairs_of(path, langs=("de", "en")) == REVERSED
    assert pairs_of(path, langs=("de", "en"), columns=(1, 2)) == PAIRS


def test_a_row_with_an_extra_cell_is_counted_instead_of_misread(tmp_path):
    text = opened(write(tmp_path / "a.tsv", tabbed([*PAIRS[:2], ("cut", "in two", "entzwei"), *PAIRS[2:]])))
    assert list(text.pairs) == PAIRS
    assert text.ragged == [3]


def test_a_header_repeated_by_joining_files_is_skipped(tmp_path):
    assert pairs_of(write(tmp_path / "a.csv", table([("en", "de"), *PAIRS]) * 2)) == PAIRS * 2


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", 'yes,ja\n"open,offen\nno,nein\n', "line 2: a quoted cell"),
        ("a.de", "Ja, gut.\nEin\tTab\nNein.\nVielleicht.\n", "line 1: no tab"),
        ("a.csv", "one\ntwo; three\nfour\nfive\n", "line 1: no semicolon"),
        ("a.csv", "en,de\n", "no sentence pairs"),
        ("a.tsv", "", "no sentence pairs"),
        ("a.json", '[["id","de"],[1,"ja"],[2,"nein"]]', "has de; pick"),
        ("a.csv", "en,de,de\nyes,ja,doch\n", "--columns|--langs"),
        ("a.tsv", "a\t" * 1001, "the limit is 1,000"),
        ("a.xlsx", "PK", "cannot read .* as a spreadsheet"),
    ],
)
def test_a_table_that_cannot_be_read_says_why(tmp_path, name, text, message):
    with pytest.raises(UsageError, match=message):
        pairs_of(write(tmp_path / name, text))


def test_pairs_and_rows_left_out_come_with_their_lines(tmp_path):
    write(path := tmp_path / "a.csv", 'en,de\n\n"one\ntwo",eins\ncut,in two,entzwei\nyes,ja\n')
    left_out = []
    text = CorpusFiles((path,), ReadOptions()).open(left_out=lambda *row: left_out.append(row))
    assert list(text.rows) == [(3, ("one two", "eins")), (6, ("yes", "ja"))]
    assert left_out == [(5, "extra cells", ["cut", "in two", "entzwei"])]


def test_a_written_table_reads_back_as_it_was_whatever_its_text_and_name(tmp_path):
    rng = random.Random(1)
    parts = [
        '"',
        '""',
        "\t",
        ",",
        ";",
        "=",
        "#",
        "7",
        "\r",
        "\u2028",
        "\ufeff",
        "\0",
        "\\",
        "ü",
        "a b",
        "sep=;",
    ]
    lookalikes = [
        ("en", "de"),
        ("source (de)", "target (en)"),
        ('"source (de)"', '"target (en)"'),
        ("1", "2"),
    ]

    def text():
        return "".join(rng.choices(parts, k=rng.randint(1, 4))).strip() or "x"

    for _ in range(300):
        pairs = [rng.choice(lookalikes) if rng.random() < 0.3 else (text(), text()) for _ in range(5)]
        langs = rng.choice([None, ("de", "en"), ("en", "en"), ("pt-BR", "pt"), ('old "a"', "new (b)")])
        name = rng.choice(["kept.en-de.tsv", "kept.csv", "kept"])
        path = write(tmp_path / name, tsv_header(langs) + "".join(map(tsv_row, pairs)))
        for asked in (None, langs):
            read = opened(path, langs=asked)
            assert (list(read.pairs), read.langs) == (pairs, langs)
