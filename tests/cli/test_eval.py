import gzip
import io
import json
import os
import threading
from dataclasses import replace

import pytest

from nmt.cli.main import main
from tests.model.helpers import save_model
from tests.scoring.helpers import garbled, sacrebleu, sentences, write
from tests.search.helpers import learned_model, word_pairs

REFERENCES = sentences(40)
HYPOTHESES = garbled(REFERENCES, 0.3)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "ref", REFERENCES)
    write(tmp_path / "ref2", garbled(REFERENCES, 0.2, seed=5))
    write(tmp_path / "hyp", HYPOTHESES)
    write(tmp_path / "better", garbled(REFERENCES, 0.05))


@pytest.fixture
def scores(capsys):
    def run(command):
        assert main(["eval", "--json", *command.split()]) == 0
        return [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    return run


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("--metrics bleu chrf ter", "-m bleu chrf ter"),
        (
            "--metrics bleu chrf++ --lowercase --tokenize intl",
            "-m bleu chrf --chrf-word-order 2 --lowercase --chrf-lowercase --tokenize intl",
        ),
        ("--lang zh-CN --confidence", "-m bleu chrf -l en-zh --confidence"),
    ],
)
def test_numbers_and_signatures_equal_sacrebleus_command_line(scores, ours, theirs):
    (found,) = scores(f"--hyp hyp --ref ref --ref ref2 {ours}")
    for result, expected in zip(
        found.values(), sacrebleu("ref", "ref2", "-i", "hyp", *theirs.split()), strict=True
    ):
        assert result["score"] == pytest.approx(expected["score"], abs=1e-7)
        assert result["signature"] == expected["signature"]
        assert result.get("ci") == pytest.approx(expected.get("confidence_var"), abs=1e-4)


def test_json_is_one_object_with_bleu_and_chrf(scores):
    (found,) = scores("--hyp hyp --ref ref")
    assert {name: list(result) for name, result in found.items()} == {
        "bleu": ["score", "signature", "length_ratio"],
        "chrf": ["score", "signature"],
    }


def test_several_systems_get_a_line_each_and_are_tested_against_the_first(scores):
    found = scores("--hyp hyp --hyp better hyp --ref ref")
    assert [line["system"] for line in found] == ["hyp", "better", "hyp"]
    assert [line["bleu"].get("p_value") for line in found] == [None, 1 / 1001, 1]


def test_the_table_stars_only_significant_differences(capsys):
    assert main("eval --hyp hyp better hyp --ref ref --metrics bleu".split()) == 0
    header, *rows = capsys.readouterr().out.splitlines()[:4]
    assert header.split() == ["System", "BLEU", "Length", "ratio"]
    assert [(row.split()[0], "*" in row) for row in rows] == [
        ("hyp", False),
        ("better", True),
        ("hyp", False),
    ]


def test_the_worst_lines_are_shown_with_their_sources(tmp_path, capsys, scores):
    write(tmp_path / "one_bad", [*REFERENCES[:6], "语", *REFERENCES[7:]])
    write(tmp_path / "src", [f"source {number}" for number in range(1, 41)])
    command = "--hyp one_bad --ref ref --src src --worst 1 --by-length"
    (found,) = scores(command)
    assert found["worst"] == [
        {"line": 7, "chrf": 0, "hypothesis": "语", "reference": REFERENCES[6], "source": "source 7"}
    ]
    assert sum(band["sentences"] for band in found["by_length"]) == 40
    assert main(["eval", *command.split()]) == 0
    text = capsys.readouterr().out
    assert f"line 7: chrF 0.0\n  source     source 7\n  reference  {REFERENCES[6]}\n  output     语\n" in text
    assert f"10-19             {found['by_length'][1]['sentences']} " in text


TEXT = "".join(f"{line}\n" for line in HYPOTHESES)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("crlf", TEXT.replace("\n", "\r\n").encode()),
        ("cr", TEXT.replace("\n", "\r").encode()),
        ("bom", TEXT.encode("utf-8-sig")),
        ("no_final_newline", TEXT.rstrip().encode()),
        ("blank_lines_at_the_end", f"{TEXT}\n \n".encode()),
        ("trailing_spaces", TEXT.replace("\n", " \t\n").encode()),
        ("packed.gz", gzip.compress(TEXT.encode(), mtime=0)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_scores_the_same_however_it_was_saved(tmp_path, scores, name, content):
    (tmp_path / name).write_bytes(content)
    assert scores(f"--hyp {name} --ref ref") == scores("--hyp hyp --ref ref")
    assert scores(f"--hyp ref --ref {name}") == scores("--hyp ref --ref hyp")


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_is_named_and_then_read(tmp_path, capsys, scores, encoding):
    for name in ("hyp", "ref"):
        (tmp_path / f"old_{name}").write_bytes((tmp_path / name).read_text("utf-8").encode(encoding))
    assert main("eval --hyp old_hyp --ref old_ref".split()) == 2
    error = capsys.readouterr().err
    assert "old_hyp, line" in error and "--encoding" in error
    assert scores(f"--hyp old_hyp --ref old_ref --encoding {encoding}") == scores("--hyp hyp --ref ref")


def test_standard_input_can_hold_the_translations(monkeypatch, scores):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(TEXT.encode())))
    assert scores("--hyp - --ref ref") == scores("--hyp hyp --ref ref")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_that_is_named_twice_is_read_once(tmp_path, scores):
    os.mkfifo("pipe")
    threading.Thread(target=write, args=(tmp_path / "pipe", HYPOTHESES), daemon=True).start()
    assert scores("--hyp pipe --ref pipe")[0]["bleu"]["score"] == pytest.approx(100)


def test_warnings_go_to_stderr_once(tmp_path, capsys):
    write(tmp_path / "tokens", [f"{line} ." for line in REFERENCES])
    assert main("eval --hyp hyp better --ref tokens --json".split()) == 0
    output = capsys.readouterr()
    assert output.err.count("warning: tokens looks tokenised") == output.err.count("\n") == 1
    assert len([json.loads(line) for line in output.out.splitlines()]) == 2


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("--hyp short --ref ref", "ref has 40 lines but short has 39"),
        ("--hyp hyp --ref ref --src short", "hyp has 40 lines but short has 39"),
        ("--hyp missing --ref ref", "missing"),
        ("--hyp . --ref ref", "cannot read ."),
        ("--hyp empty --ref empty", "empty is empty"),
        ("--hyp hyp --ref blank", "blank has only blank lines"),
        ("--hyp hyp --ref ref --tokenize moses", "unknown tokeniser"),
        ("--hyp hyp --ref ref --metrics meteor", "meteor"),
        ("--hyp hyp --ref ref --worst -1", "--worst"),
        ("--hyp hyp --ref ref --beam 2", "--beam applies to --model"),
        ("--hyp hyp --model . --ref ref", "not allowed with"),
        ("--model . --ref ref", "--src"),
        ("--model . --src hyp --ref ref", "is no model"),
        ("--ref ref", "--hyp --model"),
    ],
)
def test_bad_input_gets_one_message(tmp_path, capsys, command, cause):
    for name, lines in {"short": HYPOTHESES[:-1], "empty": [], "blank": [""] * 40}.items():
        write(tmp_path / name, lines)
    assert main(["eval", *command.split()]) == 2
    output = capsys.readouterr()
    assert output.out == "" and output.err.count("\n") == 1 and cause in output.err


def test_a_model_scores_as_its_translations_do_with_its_own_settings(tmp_path, scores):
    model = learned_model()
    card = model.card.model_copy(update={"tokenize": "none", "lowercase": True})
    save_model(replace(model, card=card), tmp_path / "model")
    sources, targets = zip(*word_pairs(20, seed=999), strict=True)
    write(tmp_path / "src", sources)
    write(tmp_path / "ref", [target.title().replace("Cat", "Tom") for target in targets])
    assert main("translate model -i src -o hyp --beam 2".split()) == 0
    found = scores("--model model --src src --ref ref --beam 2")
    assert found == scores("--hyp hyp --ref ref --tokenize none --lowercase")
    assert 10 < found[0]["bleu"]["score"] < 100
    (overridden,) = scores("--model model --src src --ref ref --lang en --no-lowercase")
    assert "case:mixed|eff:no|tok:13a" in overridden["bleu"]["signature"]
    assert main("eval --model model --src src --ref ref --beam 0".split()) == 2
