import datetime
import sys

import numpy
import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from nmt.config.schema import DataConfig
from nmt.corpus.corpora import locate, read_segments
from nmt.errors import UsageError
from tests.data.helpers import opened, pairs_of, write, zipped

PAIRS = [("Open the door.", "Öffne die Tür."), ("Two lines", "Zwei Zeilen"), ("42", "2024-05-01")]
ROWS = [PAIRS[0], ("Two\r\nlines", "Zwei\nZeilen"), (), (42, datetime.date(2024, 5, 1))]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.save(path)
    return str(path)


def test_a_sheet_is_read_as_a_table_is_with_the_rows_and_columns_that_the_user_sees(tmp_path):
    rows = [(), (None, "Our corpus"), (), *((None, *row) for row in [("English", "German"), *ROWS])]
    path = workbook(tmp_path / "a.xlsx", pairs=rows)
    assert list(opened(path).rows) == list(zip([5, 6, 8], PAIRS, strict=True))
    assert pairs_of(path, columns=(3, 2)) == [pair[::-1] for pair in PAIRS]


def test_sheets_of_the_same_languages_are_joined_and_the_others_named(tmp_path):
    sheets = {
        "notes": [("Made by", "the office"), ("Checked", "not yet")],
        "one": [("en", "de"), PAIRS[0]],
        "two": [("German", "English"), PAIRS[1][::-1]],
        "french": [("en", "fr"), ("Yes.", "Oui.")],
        "hidden": [("en", "de"), ("Old.", "Alt.")],
        "empty": [],
    }
    text = opened(path := workbook(tmp_path / "a.xlsx", **sheets))
    assert list(text.pairs) == PAIRS[:2]
    assert sorted(warning.split("'")[1] for warning in text.warnings) == ["french", "hidden", "notes"]
    assert pairs_of(path, langs=("fr", "en")) == [("Oui.", "Yes.")]


def test_a_sheet_of_notes_is_not_read_in_place_of_one_whose_sides_are_in_doubt(tmp_path):
    sheets = {"notes": [("Made by", "the office")], "pairs": [("en", "de", "fr"), ("Yes.", "Ja.", "Oui.")]}
    with pytest.raises(UsageError, match="sheet 'pairs' has en, de, fr"):
        pairs_of(workbook(tmp_path / "a.xlsx", **sheets))


def test_a_sheet_of_one_column_is_one_side(tmp_path):
    path = workbook(tmp_path / "a.xlsx", text=[("German",), ("Ja.",), (), ("Nein.",)])
    assert list(read_segments(path, role="ref")) == ["Ja.", "", "Nein."]


def ods(path, rows, repeats=1):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    start = f'<table:table-row table:number-rows-repeated="{repeats}">'
    rows = "".join(f"{start}{''.join(map(cell.format, row))}</table:table-row>" for row in rows)
    spaces = " ".join(
        f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text")
    )
    body = f'<office:spreadsheet><table:table table:name="a">{rows}</table:table></office:spreadsheet>'
    files = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest:manifest/>",
        "content.xml": f"<office:document-content {spaces}><office:body>{body}</office:body>"
        "</office:document-content>",
    }
    return write(path, zipped(files))


def test_ods_is_read(tmp_path):
    assert pairs_of(ods(tmp_path / "a.ods", PAIRS)) == PAIRS


only_on_linux = pytest.mark.skipif(sys.platform != "linux", reason="other systems do not limit memory")


@pytest.mark.parametrize("cell", ["XFD1048576", pytest.param("CA1000000", marks=only_on_linux)])
def test_a_stray_cell_far_away_is_named_as_the_cause(tmp_path, cell):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active[cell] = "x"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(UsageError, match="limit of 500 MB of memory.*stray cell"):
        pairs_of(str(tmp_path / "a.xlsx"))


@pytest.mark.parametrize(
    ("text", "repeats", "cause"),
    [
        ("ab " * 10_000, 1000, "limit of 200 times its size"),
        ("a" * 1_000_001, 1, "row 1: longer than the limit"),
        pytest.param("ab " * 10_000, 1_000_000, "MB of memory", marks=only_on_linux),
    ],
    ids=["repeated", "long", "beyond memory"],
)
@pytest.mark.slow
def test_cells_that_unfold_past_a_limit_are_refused(tmp_path, text, repeats, cause):
    with pytest.raises(UsageError, match=cause):
        pairs_of(ods(tmp_path / "a.ods", [(text, text)], repeats))


@pytest.mark.parametrize(("length", "rows"), [(900_000, 10_000), (30_000_000, 300), (1, 3_000_000)])
def test_parquet_that_unfolds_past_the_limit_is_refused(tmp_path, length, rows):
    column = pyarrow.DictionaryArray.from_arrays(numpy.zeros(rows, "int32"), ["a" * length])
    table, path = pyarrow.table({"en": column, "de": column}), tmp_path / "a.parquet"
    pyarrow.parquet.write_table(table, path, compression="zstd", store_schema=False, write_statistics=False)
    with pytest.raises(UsageError, match="limit of 200 times its size"):
        pairs_of(str(path))


@pytest.mark.parametrize(
    "layout",
    [
        lambda en, de: {"id": 1, "audio": b"\xff", "de": de, "en": en},
        lambda en, de: {"id": "a1", "translation": {"de": de, "en": en}},
    ],
)
def test_parquet_is_read_flat_or_in_hugging_faces_layout(tmp_path, layout):
    records = [layout(*pair) for pair in [*PAIRS, ("Later", None)]]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), tmp_path / "a.parquet", row_group_size=2)
    assert pairs_of(str(tmp_path / "a.parquet"), langs=("en", "de")) == [*PAIRS, ("Later", "")]
    packed = write(tmp_path / "a.zip", zipped({"train-0.parquet": (tmp_path / "a.parquet").read_bytes()}))
    assert pairs_of(packed, langs=("en", "de"))[:3] == PAIRS
    with pytest.raises(UsageError, match="cannot read .* as Parquet"):
        pairs_of(write(tmp_path / "cut.parquet", (tmp_path / "a.parquet").read_bytes()[:-9]))


@pytest.mark.parametrize(("name", "module"), [("a.xlsx", "python_calamine"), ("a.parquet", "pyarrow")])
def test_a_missing_extra_is_named_even_in_a_folder(tmp_path, monkeypatch, name, module):
    monkeypatch.setitem(sys.modules, module, None)
    for path in (write(tmp_path / name, b"\0"), str(tmp_path)):
        with pytest.raises(UsageError, match=r"reading .*nmt\[tables\]"):
            pairs_of(path)


def test_a_sheet_named_as_a_test_set_is_scored_on_and_not_trained_on(tmp_path):
    path = workbook(tmp_path / "a.xlsx", Pairs=[("en", "de"), PAIRS[0]], Test=[("en", "de"), PAIRS[1]])
    found = locate(DataConfig(train=[{"files": [path]}], test={"files": [path]}))
    train, test = found.train[0].open(), found.test.open()
    assert (list(train.pairs), list(test.pairs), test.warnings) == ([PAIRS[0]], [PAIRS[1]], [])
    assert train.warnings == [f"{path}, sheet 'Test' is left out: it is named as a test set (see --test)"]
