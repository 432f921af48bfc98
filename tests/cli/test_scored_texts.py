"""`eval` and `score` read every format, and score its segments."""

import json
import sys
from pathlib import Path

import pytest

from tests.data.helpers import write, zipped
from tests.support import FIXTURES, output, run

MODEL = FIXTURES / "ae1d982/augmented/run"
SOURCES = ["Der Bär hat zwei Eier.", "Ein Kind sucht vier Nüsse, oder?"]
REFERENCES = ["The bear has two eggs & nuts.", "A child seeks four nuts, right?"]
OUTPUTS = ["The bear has three eggs & nuts.", "A child has four nuts, right?"]
PAIRS = list(zip(SOURCES, REFERENCES, strict=True))


def sgml(lines, order=1, system="A"):
    documents = [
        f'<DOC docid="d{n}" sysid={system}><p>\n<seg id=1>{x}</seg></p></DOC>' for n, x in enumerate(lines)
    ]
    return "<refset>\n" + "\n".join(documents[::order]) + "\n</refset>\n"


def dataset(*parts):
    def document(n):
        sides = [f'<{tag}><p><seg id="1">{lines[n]}</seg></p></{tag[:3]}>' for tag, lines in parts]
        return f'<doc id="d{n}">{"".join(sides).replace("&", "&amp;")}</doc>'

    suite = '<doc id="s" testsuite="x"><src lang="de"><seg id="1">Ohne Referenz</seg></src></doc>'
    return f"<dataset><collection>{document(0)}{suite}{document(1)}</collection></dataset>"


WMT = [('src lang="de"', SOURCES), ('ref lang="en" translator="A"', REFERENCES)]
BOTH = {
    "a.jsonl": "".join(json.dumps({"translation": {"en": en, "de": de}}) + "\n" for de, en in PAIRS),
    "a.csv": "English,German\n" + "".join(f'"{en}","{de}"\n' for de, en in PAIRS),
    "a.xml": dataset(*WMT),
    "backwards.xml": dataset(('src lang="en"', REFERENCES), ('ref lang="de"', SOURCES)),
    "a.zip": zipped({"test.de": "\n".join(SOURCES), "test.en": "\n".join(REFERENCES), "train.en": "Other\n"}),
}
ONE = {
    "a.sgm": sgml(REFERENCES),
    "a.jsonl": "".join(json.dumps({"id": "x1", "text": line}) + "\n" for line in REFERENCES),
    "printed.jsonl": "".join(
        json.dumps({"line": 1, "translations": [{"text": x}]}) + "\n" for x in REFERENCES
    ),
    "prose.csv": "\n".join(REFERENCES),
    "quoted.csv": f'{REFERENCES[0]}\r\n"{REFERENCES[1]}"\r\n',
    "numbered.tsv": "".join(f"{n}\t{line}\n" for n, line in enumerate(REFERENCES)),
}


@pytest.fixture(autouse=True)
def plain(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, lines in {"src": SOURCES, "ref": REFERENCES, "hyp": OUTPUTS}.items():
        write(Path(name), "\n".join(lines))


def scores(*words):
    return json.loads(output("eval", "--json", *words))


@pytest.mark.parametrize("name", ONE)
def test_the_segments_of_one_side_are_scored_and_not_the_markup(name):
    write(Path(name), ONE[name])
    assert scores("--hyp", "hyp", "--ref", name) == scores("--hyp", "hyp", "--ref", "ref")


@pytest.mark.parametrize("name", BOTH)
def test_one_file_may_be_both_source_and_reference(name):
    write(Path(name), BOTH[name])
    for command, second in (["eval", "--worst", 2, "--beam", 1, "--model"], "--ref"), (["score"], "--tgt"):
        start = [*command, MODEL, "--device", "cpu"]
        assert output(*start, "--src", name, second, name) == output(*start, "--src", "src", second, "ref")


def test_files_named_against_the_models_direction_draw_a_warning():
    Path("src").rename("a.de"), Path("ref").rename("a.en")
    for command, second in (["eval", "--beam", 1, "--model"], "--ref"), (["score"], "--tgt"):
        start = [*command, MODEL, "--device", "cpu"]
        assert "but the model translates de to en" in run(*start, "--src", "a.en", second, "a.de").err
        assert "but the model" not in run(*start, "--src", "a.de", second, "a.en").err


def test_without_a_model_the_language_picks_the_side_or_it_is_refused():
    write(Path("a.jsonl"), BOTH["a.jsonl"])
    assert scores("--hyp", "hyp", "--ref", "a.jsonl", "--lang", "en") == scores(
        "--hyp", "hyp", "--ref", "ref"
    )
    assert (
        "error: a.jsonl does not say which side is the target"
        in run("eval", "--hyp", "hyp", "--ref", "a.jsonl").err
    )


def test_documents_are_matched_by_name_and_every_reference_of_a_file_counts():
    write(Path("hyp.sgm"), sgml(OUTPUTS, order=-1))
    write(Path("ref.sgm"), sgml(REFERENCES) + sgml(SOURCES, system="B"))
    write(
        Path("all.xml"), dataset(*WMT, ('ref lang="en" translator="B"', SOURCES), ('hyp system="S"', OUTPUTS))
    )
    expected = scores("--hyp", "hyp", "--ref", "ref", "src")
    assert (
        scores("--hyp", "hyp.sgm", "--ref", "ref.sgm")
        == scores("--hyp", "all.xml", "--ref", "all.xml")
        == expected
    )


def test_markup_under_a_plain_name_draws_a_warning():
    write(Path("marked"), sgml(OUTPUTS))
    assert "marked looks like SGML or JSON" in run("eval", "--hyp", "marked", "--ref", "marked").err


def test_texts_that_differ_only_in_unicode_form_are_equal_and_the_signature_says_so():
    write(Path("mixed"), "\n".join(SOURCES).replace("ä", "a\u0308"))
    outcome = run("eval", "--hyp", "src", "--ref", "mixed", "--metrics", "chrf")
    assert "100.00" in outcome.out and "unicode:nfc" in outcome.out and not outcome.err
    assert "unicode" not in output("eval", "--hyp", "mixed", "--ref", "mixed", "--metrics", "bleu")


@pytest.mark.parametrize(
    ("line", "tokeniser"),
    [
        ("今天我们在公园里看见了狗。", "tok:zh"),
        ("วันนี้อากาศดีมาก", "tok:char"),
        ("今日はいい天気ですね。", "tok:char"),
    ],
)
def test_the_references_script_chooses_the_tokeniser(line, tokeniser, monkeypatch):
    write(Path("unspaced"), line)
    outcome = run("eval", "--hyp", "unspaced", "--ref", "unspaced", "--metrics", "bleu")
    assert "100.00" in outcome.out and tokeniser in outcome.out and not outcome.err
    monkeypatch.setitem(sys.modules, "MeCab", None)
    assert "100.00" in output(
        "eval", "--hyp", "unspaced", "--ref", "unspaced", "--lang", "ja", "--metrics", "chrf"
    )


def test_the_worst_lines_cannot_act_on_the_terminal():
    write(Path("odd"), "\x1b[2Jgone\x9b\u202e\rback\nمی\u200cخواهم\n")
    printed = output("eval", "--hyp", "odd", "--ref", "odd", "--src", "odd", "--worst", 2)
    assert printed.count(r"\x1b[2Jgone\x9b\u202e\rback") == 3 and printed.count("می\u200cخواهم") == 3


@pytest.mark.parametrize(
    ("flags", "warning"),
    [
        ("--src src", "--src changes no score"),
        ("--lang Chinse", "--lang Chinse names no language"),
        ("--metrics ter --no-lowercase", "--no-lowercase is ignored"),
        ("--tokenize char --tokenize intl", "--tokenize char is ignored: the flag is given again"),
    ],
)
def test_no_flag_is_dropped_without_a_word(flags, warning):
    assert f"warning: {warning}" in run("eval", "--hyp", "hyp", "--ref", "ref", *flags.split()).err
