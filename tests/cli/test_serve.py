"""The command: its refusals in this process, and a real model in a process of its own."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest
import uvicorn
from libretranslatepy import LibreTranslateAPI

import nmt
from nmt.backends.native.library import load_library
from nmt.cli import serve
from nmt.cli.main import main
from tests.serve.helpers import DE_EN, PATIENCE, Client, finish, numbered, wait_until

MODEL = str(Path(__file__).parents[1] / "fixtures" / "stored" / "8012cf0" / "cpu_recipe" / "run" / "best")
OTHER_WAY = ["--pair", MODEL, "en", "de"]
LINES = [
    "Ein Hund läuft über eine grüne Wiese.",
    "ZWEI FRAUEN LACHEN",
    " Ein <b>Kind</b> sieht {name} und 12,50 €. Es lacht! ",
    "Ein Kind.",
    "",
    "https://example.org",
]


@pytest.fixture(autouse=True)
def _environment(monkeypatch):
    monkeypatch.delenv(serve.KEY_VARIABLE, raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def start(monkeypatch, capsys):
    """Runs the command up to where it would serve."""
    monkeypatch.setattr(uvicorn.Server, "run", lambda *_: None)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr(serve, "_log_no_text", lambda _: None)
    return lambda *words: (
        main(["serve", "--port=0", "--device=cpu", *map(str, words)]),
        capsys.readouterr().err,
    )


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ([], "name at least one model"),
        (["nowhere"], "no such model"),
        ([MODEL, MODEL], "translate de to en; leave one out"),
        (["--pair", MODEL, "de"], "give MODEL SOURCE TARGET"),
        (["--pair", MODEL, "de", "fr", "<2fr>"], "trained without tags"),
        ([MODEL, "--glossary", "nothing.tsv"], "nothing.tsv"),
        ([MODEL, *OTHER_WAY, "--glossary", "a.tsv"], "as in --glossary de:en=a.tsv"),
        ([MODEL, "--memory", "de:fr=a.tsv"], "name one of the served pairs, de:en"),
        ([MODEL, "--glossary", "a.tsv", "--glossary", "b.tsv"], "only one"),
        ([MODEL, "--api-key-file", "nothing"], "cannot read nothing"),
        ([MODEL, "--api-key-file", os.devnull], "must hold one key"),
        ([MODEL, "--allow-origin", "example.org"], "give a scheme and a host"),
        ([MODEL, "--allow-host", "http://example.org"], "give a name alone"),
        ([MODEL, "--port=70000"], "cannot listen"),
    ],
)
def test_a_mistake_is_named_before_serving(start, words, reason):
    status, log = start(*words)
    assert status == 2 and reason in log and "Serving" not in log


def test_an_empty_key_a_taken_port_and_a_missing_extra_are_named(start, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "cannot listen on 127.0.0.1" in start(MODEL, f"--port={taken.getsockname()[1]}")[1]
    monkeypatch.setenv(serve.KEY_VARIABLE, "")
    assert "NMT_API_KEY must hold one key" in start(MODEL)[1]
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert 'pip install "nmt[serve]"' in start(MODEL)[1]


def test_an_open_server_without_a_key_draws_a_warning(start, monkeypatch):
    status, log = start(MODEL)
    assert status == 0 and "Serving de to en at http://127.0.0.1:" in log and "API key" not in log
    monkeypatch.setattr(socket.socket, "getsockname", lambda _: ("0.0.0.0", 5000))  # it stays on loopback
    assert "warning: anyone who can reach 0.0.0.0" in start(MODEL)[1]
    monkeypatch.setenv(serve.KEY_VARIABLE, "sesame")
    assert "API key" not in start(MODEL)[1]


@contextmanager
def process(*words):
    command = [sys.executable, "-X", "importtime", "-m", "nmt", "serve", MODEL, "--port=0", "--device=cpu"]
    with subprocess.Popen([*command, *map(str, words)], stderr=subprocess.PIPE, encoding="utf-8") as child:
        try:
            child.log = ""
            while not (found := re.search(r"Serving .*:(\d+)\n", line := child.stderr.readline())):
                assert line, child.log
                child.log += line
            with ThreadPoolExecutor(1) as reader:
                rest = reader.submit(child.stderr.read)
                try:
                    yield child, Client(int(found[1]))
                finally:
                    child.terminate()
                child.log += rest.result(PATIENCE)
        finally:
            child.kill()


@pytest.mark.parametrize("fast", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_clients_get_what_translate_gives_and_nothing_of_theirs_is_logged(tmp_path, fast):
    (key := tmp_path / "key").write_text("\ufeffsesame\r\n", encoding="utf-8")
    (terms := tmp_path / "terms.tsv").write_text("Wiese\tlea\n")
    (memory := tmp_path / "memory.tsv").write_text("Ein Kind.\tA bairn.\n")
    translator = nmt.Translator.load(MODEL, device="cpu", fast=fast)
    expected = translator.translate(LINES, protect=True, glossary=terms, memory=memory)
    assert "lea" in expected[0] and expected[3] == "A bairn."
    files = ["--glossary", f"de:en={terms}", "--memory", f"DE:en={memory}", "--api-key-file", key]
    with process(*OTHER_WAY, *files, "--access-log", "--threads=2", *["--fast"] * fast) as (child, server):
        client = LibreTranslateAPI(server.url, "sesame")
        with ThreadPoolExecutor(8) as pool:
            assert list(pool.map(lambda line: client.translate(line, "de", "en"), LINES * 3)) == expected * 3
        assert client.translate(LINES[3], "en", "de") != "A bairn."
        reply = server.translate(f"{LINES[1]}\n{LINES[3]}", alternatives=7, api_key="sesame").json
        assert reply["translatedText"] == f"{expected[1]}\nA bairn." not in reply["alternatives"]
        assert 0 < len(set(reply["alternatives"])) == len(reply["alternatives"]) <= 7
        assert all(other.endswith("\nA bairn.") for other in reply["alternatives"])
        assert server.get("/translate", q="Wiese " * 99, langpair="de|en", key="sesame").json["responseData"]
        url = server.upload("Wiese.txt", b"Ein Kind.", api_key="sesame").json["translatedFileUrl"]
        assert server.get(url).content == b"A bairn." and server.translate("Wiese").status == 403
    assert "POST /translate_file 200" in child.log and "POST /translate 403" in child.log
    assert not re.search(f"Wiese|Kind|sesame|warning: line|{url[-30:]}", child.log)
    assert bool(re.search(r"\| +torch\n", child.log)) == (load_library() is None)


@pytest.mark.slow
def test_sigterm_finishes_the_requests_in_hand():
    lines = numbered(1000)
    with process() as (child, server):
        body = json.dumps({"q": LINES[3], **DE_EN}).encode()
        headers = {"Content-Type": "application/json", "Content-Length": len(body)}
        arriving = server.start("POST", "/translate", body[:5], headers)
        long = server.start_post("/translate", q=lines, **DE_EN)
        wait_until(lambda: server.get("/health").json["requests"])
        child.terminate()
        assert len(finish(long).json["translatedText"]) == len(lines)
        arriving.send(body[5:])
        assert finish(arriving).status == 200
        assert child.wait(PATIENCE) == 128 + signal.SIGTERM
    assert "Traceback" not in child.log and "/translate" not in child.log


@pytest.mark.slow
def test_a_second_ctrl_c_does_not_wait_for_the_requests_in_hand():
    with process() as (child, server):
        stalled = server.start("POST", "/translate", b"q", {"Content-Length": 5})
        idle = server.start("GET", "/health")
        idle.getresponse().read()
        child.send_signal(signal.SIGINT)
        assert idle.sock.recv(1) == b"" and child.poll() is None
        child.send_signal(signal.SIGINT)
        assert child.wait(PATIENCE / 2) == 128 + signal.SIGINT
        stalled.close()
        idle.close()
    assert "Traceback" not in child.log
