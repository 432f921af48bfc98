"""Seeded properties: any text that a format can hold comes back as it went in, however the file was saved."""

import csv
import gzip
import io
import json
import random
from pathlib import Path
from xml.sax.saxutils import escape

import openpyxl
import pytest

from nmt.corpus.corpora import read_segments
from nmt.formats.reader import ReadOptions
from nmt.translate.resource_files import read_glossary, read_memory
from tests.data.helpers import pairs_of, tarred, write, zipped

WORDS = [
    "dog",
    "Tür",
    "猫",
    "😀",
    "a,b",
    ";",
    '"',
    "'",
    "&",
    "&amp;",
    "<b>",
    "]]>",
    "\\",
    "\\n",
    "#",
    "7",
    "%s",
]
WORDS += ["|", "[", "{", "}]", "می\u200cخواهم", "\xa0x", "msgid", "=", "sep=;", "English"]


def rows(template, pairs, quote):
    return "".join(template.format(*map(quote, pair), n=n) for n, pair in enumerate(pairs, 1))


def as_csv(pairs, separator):
    csv.writer(text := io.StringIO(), delimiter=separator, lineterminator="\n").writerows(
        [("en", "de"), *pairs]
    )
    return text.getvalue()


def po_string(text):
    return text.replace("\\", "\\\\").replace('"', '\\"')


TMX = '<tu><tuv xml:lang="en"><seg>{}</seg></tuv>\n<tuv xml:lang="de"><seg>\n\t{}\n</seg></tuv></tu>\n'
SIDES = "<source>{}</source>\n<target>{}</target>"
WMT = (
    '<doc id="{n}"><src lang="en"><seg id="1">{}</seg></src><ref lang="de"><seg id="1">{}</seg></ref></doc>\n'
)
TBX = '<termEntry><langSet lang="en"><term>{}</term></langSet>'
TBX += '<langSet lang="de"><term>{}</term></langSet></termEntry>'
WHOLE = {
    "a.csv": lambda pairs: as_csv(pairs, ","),
    "b.csv": lambda pairs: as_csv(pairs, ";"),
    "a.jsonl": lambda pairs: "".join(json.dumps({"en": en, "de": de}) + "\n" for en, de in pairs),
    "a.json": lambda pairs: json.dumps(
        [{"en": en, "de": de} for en, de in pairs], indent=1, ensure_ascii=False
    ),
    "a.tmx": lambda pairs: f"<tmx><body>{rows(TMX, pairs, escape)}</body></tmx>",
    "a.xlf": lambda pairs: (
        '<xliff><file source-language="en" target-language="de">'
        + f"{rows(f'<trans-unit>{SIDES}</trans-unit>', pairs, escape)}</file></xliff>"
    ),
    "b.xlf": lambda pairs: (
        f'<xliff srcLang="en" trgLang="de">{rows(f"<segment>{SIDES}</segment>", pairs, escape)}</xliff>'
    ),
    "a.xml": lambda pairs: f"<dataset>{rows(WMT, pairs, escape)}</dataset>",
    "a.tbx": lambda pairs: f"<martif>{rows(TBX, pairs, escape)}</martif>",
    "de.po": lambda pairs: rows('msgid ""\n"{}"\nmsgstr "{}"\n\n', pairs, po_string),
}
ONE_SIDE = {
    "txt": lambda texts: rows("{}\n", texts, str),
    "sgm": lambda texts: "<doc>\n" + rows('<seg id="{n}">{}</seg>\n', texts, escape) + "</doc>\n",
    "srt": lambda texts: rows("{n}\n00:{n:02}:00,000 --> 00:{n:02}:02,000\n{}\n\n", texts, escape),
    "json": lambda texts: json.dumps([text for (text,) in texts]),
    "jsonl": lambda texts: "".join(json.dumps({"id": "a1", "text": text}) + "\n" for (text,) in texts),
}


def random_pairs(rng):
    def sentence(start):
        return " ".join([start, *rng.choices(WORDS, k=rng.randint(0, 4)), rng.choice(["a.", "b!"])])

    return [(sentence("A"), sentence("Ein")) for _ in range(rng.randint(1, 6))]


def saved(rng, folder, name, text, encoding):
    """As an editor on any system, and then a packer, might leave it."""
    text = text.replace("\n", rng.choice(["\n", "\r\n", "\r"]))
    content = (rng.choice(["", "\ufeff"]) * (encoding == "utf-8") + text).encode(encoding)
    suffix, pack = rng.choice(
        [("", bytes), (".gz", gzip.compress), (".zip", lambda data: zipped({name: data}))]
        + [(".tgz", lambda data: tarred({name: data}))]
    )
    return write(folder / f"{rng.random()}.{name}{suffix}", pack(content))


@pytest.mark.parametrize("name", WHOLE)
def test_a_file_with_both_sides_gives_its_pairs_in_either_direction(tmp_path, name):
    rng = random.Random(name)
    for _ in range(25):
        pairs, encoding, turn = random_pairs(rng), rng.choice(["utf-8", "utf-16"]), rng.choice([1, -1])
        if name == "a.tbx":  # a term's spaces are all alike
            pairs = [tuple(" ".join(text.split()) for text in pair) for pair in pairs]
        path = saved(rng, tmp_path, name, WHOLE[name](pairs), encoding)
        assert pairs_of(path, langs=("en", "de")[::turn], encoding=encoding) == [
            pair[::turn] for pair in pairs
        ]
        assert list(read_segments(path, encoding, "ref")) == [target for _, target in pairs]


@pytest.mark.parametrize("suffix", ONE_SIDE)
def test_two_files_give_their_pairs(tmp_path, suffix):
    rng = random.Random(suffix)
    for _ in range(25):
        pairs, encoding = random_pairs(rng), rng.choice(["utf-8", "utf-16"])
        texts = [ONE_SIDE[suffix]([(pair[side],) for pair in pairs]) for side in (0, 1)]
        files = [saved(rng, tmp_path, f"a.{suffix}", text, encoding) for text in texts]
        assert pairs_of(*files, encoding=encoding) == pairs


def test_a_workbook_gives_its_pairs_wherever_they_stand(tmp_path):
    rng = random.Random("xlsx")
    for number in range(4):
        pairs, book = random_pairs(rng), openpyxl.Workbook()
        top, left = rng.randint(1, 5), rng.randint(1, 5)
        for row, pair in enumerate([("en", "de"), *pairs], top):
            for column, text in enumerate(pair, left):
                book.active.cell(row, column, text)
        book.save(path := tmp_path / f"{number}.xlsx")
        assert pairs_of(str(path), langs=("de", "en")) == [pair[::-1] for pair in pairs]


@pytest.mark.parametrize("name", WHOLE)
def test_memories_and_glossaries_read_what_training_reads(tmp_path, name):
    pairs, options = [("old man", "alter Mann"), ("the door", "die Tür")], ReadOptions(langs=("de", "en"))
    path = Path(saved(random.Random(name), tmp_path, name, WHOLE[name](pairs), "utf-8"))
    assert read_glossary(path, options) == {de: en for en, de in pairs}
    assert read_memory([path], options).exact("die Tür").target == "the door"
