import gzip
import io
import json
import os
import subprocess
import sys
import threading
from pathlib import Path
from xml.etree import ElementTree

import pytest
import torch

from nmt.cli.main import main
from nmt.translate.results import Translation
from nmt.translate.translator import Translator
from tests.model.helpers import save_model
from tests.search.helpers import learned_model

posix = pytest.mark.skipif(os.name != "posix", reason="needs named pipes and file modes")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    save_model(learned_model(), folder)
    return str(folder)


@pytest.fixture
def translate(model, tmp_path, monkeypatch, capsys):
    """Runs the command in an empty folder on the given standard input. Returns status, stdout and stderr."""
    monkeypatch.chdir(tmp_path)

    def run(data, *flags):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        return main(["translate", model, *flags, "--device", "cpu"]), *capsys.readouterr()

    return run


def test_five_lines_in_give_five_lines_out_and_nothing_else(translate):
    status, out, err = translate("hund\n\n \n\u200b\nkatze\n".encode())
    lines = out.split("\n")
    assert (status, err) == (0, "")
    assert lines[:3] + lines[4:] == ["dog", "", "", "cat", ""]


@pytest.mark.parametrize("data", [b"\xef\xbb\xbfhund\r\nrot baum", b"hund\rrot baum\r"])
def test_byte_order_marks_and_line_ends_change_nothing(translate, data):
    assert translate(data) == (0, "dog\nred tree\n", "")


def test_a_long_line_is_reported_on_stderr_by_its_number(translate):
    status, out, err = translate(b"hund\n" + b"rot baum blau " * 4 + b"\nkatze\n")
    assert (status, out.count("\n")) == (0, 3)
    assert err.startswith("warning: line 2 ")


def test_bad_bytes_name_the_line_and_the_flag_that_reads_them(translate):
    Path("in.txt").write_bytes(b"hund\ncaf\xe9\n")
    status, out, err = translate(b"", "-i", "in.txt")
    assert (status, out) == (2, "")
    assert "in.txt, line 2" in err
    assert "--encoding" in err
    assert translate(b"", "-i", "in.txt", "--encoding", "cp1252")[1].count("\n") == 2
    assert translate("hund\nrot\n".encode("utf-16"), "--encoding", "utf-16")[1] == "dog\nred\n"


@posix
def test_output_is_written_through_a_link_and_keeps_its_mode(translate):
    Path("text").write_text("old\n")
    Path("text").chmod(0o600)
    Path("link").symlink_to("text")
    assert translate(b"hund\n", "-o", "link") == (0, "", "")
    assert Path("text").read_text() == "dog\n"
    assert Path("text").stat().st_mode & 0o777 == 0o600
    assert Path("link").is_symlink()


def test_output_is_packed_as_its_name_says(translate):
    assert translate(b"hund\n", "-o", "out.gz")[0] == 0
    assert gzip.decompress(Path("out.gz").read_bytes()) == b"dog\n"


@pytest.mark.parametrize(("failure", "status"), [(KeyboardInterrupt(), 130), (OSError(28, "No space"), 1)])
def test_a_failure_half_way_leaves_the_old_output(translate, monkeypatch, failure, status):
    def failing(self, lines, **options):
        for _ in lines:
            yield [Translation("dog " * 10_000)]
            raise failure

    monkeypatch.setattr(Translator, "search", failing)
    Path("out").write_text("good\n")
    assert translate(b"hund\nrot\n", "-o", "out")[0] == status
    assert os.listdir() == ["out"]
    assert Path("out").read_text() == "good\n"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-i", "missing"], "cannot read missing"),
        (["-o", "missing/out"], "there is no folder missing"),
        (["-o", "."], "it is a folder"),
        (["-o", "out", "--tag", "<bt>"], "trained without tags"),
        (["-o", "out", "--threads", "0"], "--threads 0"),
        (["--sample", "--beam", "3"], "--sample cannot be used with --beam"),
        (["--glossary", "missing"], "cannot read missing"),
        (["--prefix", "caf\udce9"], "--prefix"),
        (["--encoding", "nonsense"], "--encoding nonsense"),
        (["no-model"], "no-model: no such model"),
    ],
)
def test_a_mistake_gets_one_message_and_changes_nothing(translate, flags, message):
    status, out, err = translate(b"hund\n", *flags)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert os.listdir() == []


def test_n_best_text_has_n_lines_for_every_line(translate):
    lines = translate(b"hund rot\n\nkatze\n", "--n-best", "2")[1].split("\n")
    assert (lines[0], lines[2:5], len(lines)) == ("dog red", ["", "", "cat"], 7)
    assert lines[1] not in ("", "dog red")


def test_jsonl_has_scores_log_probabilities_and_alignments(translate):
    first, blank = map(
        json.loads, translate(b"hund rot\n\n", "--format", "jsonl", "--n-best", "2")[1].splitlines()
    )
    best, second = first["translations"]
    assert (first["line"], best["text"], best["alignment"]) == (1, "dog red", "0-0 1-1")
    assert best["pieces"] == ["▁dog", "▁red", "</s>"]
    assert best["score"] == pytest.approx(sum(best["log_probabilities"]) / 3, abs=1e-4)
    assert best["score"] > second["score"]
    assert (blank["line"], [one["text"] for one in blank["translations"]]) == (2, [""])


def test_a_glossary_file_an_ensemble_the_fast_mode_and_threads_work_together(translate, model):
    Path("terms.tsv").write_bytes("hund\tRüde\r\n".encode("cp1252"))
    flags = [model, "--glossary", "terms.tsv", "--encoding", "cp1252", "--fast", "--threads", "2"]
    try:
        first, second = translate(b"rot hund baum\nkatze\n", *flags)[1].splitlines()
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(1)
    assert "Rüde" in first.split()
    assert second == "cat"


def test_each_line_or_part_gets_a_picture_in_which_text_stays_text(translate):
    status, out, _ = translate(
        b"hund rot\n\n" + b"rot baum blau " * 3 + b"\n", "--plot-attention", "maps/new"
    )
    assert (status, out.count("\n")) == (0, 3)
    assert sorted(os.listdir("maps/new")) == ["000001.svg", "000003-001.svg", "000003-002.svg"]
    assert {"▁hund", "▁red", "</s>"} <= set(ElementTree.parse("maps/new/000001.svg").getroot().itertext())


def test_a_file_gets_a_progress_bar_on_a_terminal(translate, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    Path("in.txt").write_text("hund\nrot\n")
    assert "0/2" in translate(b"", "-i", "in.txt")[2]


@posix
def test_named_pipes_are_read_once_and_written_in_place(translate):
    os.mkfifo("in")
    os.mkfifo("out")
    received = []
    writer = threading.Thread(target=Path("in").write_text, args=["hund\nrot\n"], daemon=True)
    reader = threading.Thread(target=lambda: received.append(Path("out").read_text()), daemon=True)
    writer.start()
    reader.start()
    assert translate(b"", "-i", "in", "-o", "out") == (0, "", "")
    reader.join(10)
    assert received == ["dog\nred\n"]


@posix
def test_an_open_pipe_is_answered_at_once_in_utf8_and_a_closed_one_ends_quietly(model):
    command = [sys.executable, "-m", "nmt", "translate", model, "--device", "cpu", "--format", "jsonl"]
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        [*command, "--protect"], cwd=Path(__file__).parents[2], env=environment, bufsize=0, **pipes
    ) as process:
        watchdog = threading.Timer(120, process.kill)
        watchdog.start()
        try:
            for number, (line, text) in enumerate([("hund", "dog"), ("{ü語}", "{ü語}")], 1):
                process.stdin.write(f"{line}\n".encode())
                assert (
                    f'"line": {number}, "translations": [{{"text": "{text}"'.encode()
                    in process.stdout.readline()
                )
            process.stdout.close()  # as `head` does, while the input is still open
            process.stdin.write(b"rot\n")
            assert (process.wait(), process.stderr.read()) == (141, b"")
        finally:
            watchdog.cancel()


@pytest.mark.parametrize(
    ("flags", "warning"),
    [
        ("--prefix A --memory old.tsv", "--memory gives no translation"),
        ("--sample --length-penalty 2", "--length-penalty is ignored"),
    ],
)
def test_a_flag_without_effect_is_named(translate, flags, warning):
    Path("old.tsv").write_text("Ein Hund.\tA dog.\n")
    status, _, err = translate(b"", *flags.split())
    assert status == 0 and f"warning: {warning}" in err
