"""The names, fields and exit statuses that programs rely on are what the manual says, read from its pages."""

import errno
import inspect
import json
import os
import re
from pathlib import Path

import pytest

import nmt
from tests.support import FIXTURES, json_lines, load, metrics, output, run, write_lines

DOCS = Path(__file__).parents[1] / "docs"
MODEL = FIXTURES / "8012cf0/cpu_recipe/run"
SOURCES = ["Ein Hund sieht Anna.", "Zwei Frauen haben 12 Bälle."]
TARGETS = ["A dog sees Anna in the park.", "Two women have 12 balls."]


def passage(page, start, end="\n\n"):
    """What follows `start`."""
    return (DOCS / page).read_text("utf-8").split(start, 1)[1].split(end)[0]


def names(text):
    return set(re.findall(r"`(\w+)`", text))


def all_keys(value):
    if isinstance(value, dict):
        return set(value).union(*map(all_keys, value.values()))
    return set().union(*map(all_keys, value)) if isinstance(value, list) else set()


def kinds(value):
    if isinstance(value, dict):
        return {key: kinds(item) for key, item in value.items() if key != "warnings"}
    return [kinds(value[0])] if isinstance(value, list) else type(value)


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_lines(tmp_path / "test.de", SOURCES)
    write_lines(tmp_path / "test.en", TARGETS)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    settings = {"model.width": 8, "search.beam": 1, "search.length_penalty": 0}
    return nmt.train("demo", out=tmp_path_factory.mktemp("run"), steps=2, device="cpu", settings=settings)


def test_every_public_name_is_in_the_manual():
    manual = "".join(page.read_text("utf-8") for page in DOCS.glob("*.md"))
    for name in nmt.__all__:
        assert getattr(nmt, name) and re.search(rf"(`|nmt\.){name}\b", manual), name


def test_a_translator_has_the_methods_of_its_table():
    rows = re.findall(r"\| `(\w+)\((.*?)\)`", passage("translating.md", "| `Translator` |"))
    assert len(rows) == 5
    for name, parameters in rows:
        shown = inspect.signature(eval(f"lambda {parameters}: None")).parameters.values()
        real = inspect.signature(getattr(load(MODEL), name)).parameters
        assert [(each.name, each.default) for each in shown] == [(key, real[key].default) for key in real]


def test_a_translation_has_its_fields():
    fields = names(passage("translating.md", "An n-best entry is a `Translation`")) - {"MemoryMatch"}
    best = next(load(MODEL).search(SOURCES, attention=True))[0]
    assert [name for name in fields if not hasattr(best, name)] == []
    assert next(load(MODEL).score(SOURCES, TARGETS))._fields == ("log_probability", "tokens")


def test_translate_prints_json_of_the_shape_shown(files):
    shown = json.loads(passage("translating.md", "```json\n", "```"))
    printed = json_lines(output("translate", MODEL, "-i", "test.de", "--format", "jsonl"))[0]
    assert kinds(printed) == kinds(shown) and all_keys(shown) <= all_keys(printed)


def test_eval_prints_the_keys_of_its_table(files):
    flags = ["--src", "test.de", "--ref", "test.en", "--json", "--by-length", "--worst", "1"]
    printed = output("eval", "--hyp", "test.en", "--hyp", "test.de", *flags)
    printed += output("eval", "--model", MODEL, "--robustness", *flags)
    assert names(passage("scoring.md", "| Key | Holds |")) <= all_keys(json_lines(printed))


def test_evaluate_takes_its_keywords():
    keywords = names(passage("scoring.md", "a list of lists.", "are the flags"))
    assert keywords and keywords <= set(inspect.signature(nmt.evaluate).parameters)


def test_train_takes_its_keywords_and_gives_its_result(trained):
    keywords = names(passage("training.md", "The keywords are", "The `TrainingResult`"))
    assert keywords <= set(inspect.signature(nmt.train).parameters)
    fields = names(passage("training.md", "The `TrainingResult`", "each a"))
    fields |= set(re.findall(r"result\.(\w+)", passage("training.md", "```python\n", "```")))
    assert [name for name in fields if not hasattr(trained, name)] == []


def test_a_run_folder_has_its_entries_and_metrics(trained):
    entries = re.findall(r"^\| `([\w.]+)", passage("training.md", "| Entry | Holds |"), re.MULTILINE)
    assert set(entries) - {"tensorboard", "ranking.json", "corrections.tmx"} <= set(
        os.listdir(trained.folder)
    )
    rows = {row["kind"]: row for row in metrics(trained.folder)}
    table = dict(re.findall(r"\| `(\w+)` \| (.*)", passage("training.md", "| `kind` | Other fields |")))
    assert table.keys() == rows.keys()
    for kind, fields in table.items():
        assert names(fields) - {"directions"} | {"step", "time"} <= rows[kind].keys(), kind


def test_bad_input_is_a_value_error_and_status_2(files):
    for call in (lambda: nmt.train("missing.yaml"), lambda: load(MODEL).translate(SOURCES, beam=0)):
        with pytest.raises(nmt.UsageError):
            call()
    assert issubclass(nmt.UsageError, ValueError)
    assert run("train", "missing.yaml").status == run("translate", "missing").status == 2


def test_a_failure_is_a_runtime_error_and_status_1(tiny, monkeypatch):
    def fail(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fail)
    assert issubclass(nmt.RunError, RuntimeError) and run(*tiny.command()).status == 1
    assert not issubclass(nmt.Stopped, ValueError | RuntimeError)
