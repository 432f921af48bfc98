"""The command: its refusals in this process, and a real model in a process of its own."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPException
from pathlib import Path

import pytest
import uvicorn
from libretranslatepy import LibreTranslateAPI

import nmt
from nmt.backends.native.library import load_library
from nmt.cli import serve
from nmt.cli.main import main
from tests.serve.helpers import DE_EN, PATIENCE, Client, finish, numbered, units_in, wait_until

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
        ([MODEL, "--corrections", "terms.tsv"], "name a .tmx file"),
        ([MODEL, "--corrections", "nowhere/new.tmx"], "in a folder that exists"),
        ([MODEL, "--corrections", "new.tmx", "--raw"], "cannot be used with --raw"),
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


@pytest.mark.slow
def test_each_run_keeps_its_own_corrections_and_translate_uses_them(tmp_path):
    first, second = (shutil.copytree(Path(MODEL).parent, tmp_path / name) for name in ("first", "second"))
    with process("--pair", first, "de", "fr", "--pair", second, "de", "en-GB") as (_, server):
        assert server.suggest("Ein Kind.", "A bairn.", target="en").status == 403  # the bare model's
        assert server.suggest("Ein Kind.", "Un gosse.", target="fr").status == 200
        assert server.suggest("Ein Kind.", "A bairn.", target="en-GB").status == 200
        assert server.translate("Ein Kind.", target="fr").json["translatedText"] == "Un gosse."
    assert units_in(first / "corrections.tmx") == [("Ein Kind.", "Un gosse.")]
    assert nmt.Translator.load(second, device="cpu").translate(["Ein Kind."]) == ["A bairn."]


def test_the_log_says_where_corrections_go_or_why_they_are_not_saved(start, tmp_path, monkeypatch):
    run, file = Path(MODEL).parent.resolve(), tmp_path.resolve() / "all.tmx"
    assert f"Corrections go to {run / 'corrections.tmx'}" in start(run)[1]
    assert start(run, *OTHER_WAY, "--corrections", file)[1].count(f"Corrections go to {file}") == 1
    assert "Corrections" not in start(MODEL)[1] + start(run, "--no-memory")[1] + start(run, "--sample")[1]
    for flag in ("--allow-host=mt.example.org", "--allow-origin=*"):
        assert "Corrections are not saved. Others can reach this server" in start(run, flag)[1]
    with monkeypatch.context() as patch:
        patch.setattr(socket.socket, "getsockname", lambda _: ("0.0.0.0", 5000))  # it stays on loopback
        assert "Corrections are not saved. Others can reach this server" in start(run)[1]
    monkeypatch.setattr(os, "access", lambda *_: False)  # modes do not bind root
    status, log = start(run)
    assert status == 0 and "read-only" in log and "Serving" in log


@pytest.mark.slow
def test_no_acknowledged_correction_is_lost_to_other_clients_other_servers_or_a_kill(tmp_path):
    file, acknowledged, cut_off = tmp_path / "corrections.tmx", [], []
    pairs = [(source, f"Correction <{number}> & more.") for number, source in enumerate(numbered(1000))]

    def correct(client):
        for pair in pairs[client::16]:
            try:
                reply = (doomed if client % 2 and victim.poll() is None else spared).suggest(*pair)
            except (OSError, HTTPException):
                cut_off.append(pair)
                reply = spared.suggest(*pair)
            assert reply.json == {"success": True}
            acknowledged.append(pair)

    with (
        process("--corrections", file) as (victim, doomed),
        process("--corrections", file) as (_, spared),
        ThreadPoolExecutor(16) as pool,
    ):
        clients = [pool.submit(correct, client) for client in range(16)]
        while not all(client.done() for client in clients):
            if so_far := set(acknowledged):
                assert so_far <= set(units_in(file))
            if len(so_far) >= 400:
                victim.kill()
            time.sleep(0.1)
        for client in clients:
            client.result()
    assert victim.returncode == -signal.SIGKILL and cut_off
    assert set(units_in(file)) == set(acknowledged) == set(pairs)
    assert len(units_in(file)) <= len(pairs) + len(cut_off)
    with process("--corrections", file) as (_, server):
        sources, targets = map(list, zip(*pairs, strict=True))
        assert server.translate(sources).json["translatedText"] == targets
    assert not list(tmp_path.glob("*.partial"))
