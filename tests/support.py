"""Reaches nmt as its users do: by the top-level package and the command line."""

import io
import json
import runpy
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import nmt

FIXTURES = Path(__file__).parent / "fixtures" / "stored"


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


def run(*words):
    """`python -m nmt`, in this process so that torch is imported once."""
    with (
        patch.object(sys, "argv", ["nmt", *map(str, words)]),
        redirect_stdout(io.StringIO()) as out,
        redirect_stderr(io.StringIO()) as err,
    ):
        status = 0
        try:
            runpy.run_module("nmt", run_name="__main__")
        except SystemExit as end:
            status = end.code or 0
    return Outcome(status, out.getvalue(), err.getvalue())


def output(*words):
    """What a command that must succeed prints."""
    outcome = run(*words)
    assert outcome.status == 0, outcome.err
    return outcome.out


def load(*paths):
    return nmt.Translator.load(*paths, device="cpu")


def translate(method, lines, **options):
    """Calls a translator's `translate`, `stream` or `search`."""
    return method(lines, raw=True, **options)


def translate_command(*words):
    """The words of an `nmt translate` command."""
    return ["translate", *words, "--device", "cpu", "--raw"]


def read_json(path):
    return json.loads(path.read_bytes())


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def metrics(folder):
    return json_lines((folder / "metrics.jsonl").read_bytes())


def write_lines(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


def with_workers(translator, count):
    """As on a GPU, but in windows of four lines."""
    translator._searcher.budget = translator._searcher.budget._replace(lines=4, workers=count)
    return translator
