"""No output flag of any command can change one of that command's inputs."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import FIXTURES, run, write_lines

RUN = ["run", "run/config.yaml", "run/best/model.json", "run/new.tsv", "run/best/new"]
TEXT = "--glossary terms.tsv --memory memory.tsv --memory old.de"
RESOURCES = ["terms.tsv", "memory.tsv", "old.de", "old.en"]
# Each command with its output flags and its inputs.
COMMANDS = {
    f"translate run -i in.txt {TEXT}": (["-o", "--plot-attention"], ["in.txt", *RESOURCES, *RUN]),
    "translate run/best other -i in.txt": (["-o"], [*RUN, "other/best/model.json"]),
    "score run --src in.txt --tgt old.en": (["-o"], ["in.txt", "old.en", *RUN]),
    f"document run in.txt --force {TEXT}": (["-o"], ["in.txt", *RESOURCES, *RUN]),
    "report run other": (["-o"], [*RUN, "other/metrics.jsonl"]),
    "export run": (["-o"], RUN),
    "boost run --mono-target in.txt": (["--out"], ["in.txt", *RUN]),
    "train --init run --train memory.tsv --valid terms.tsv": (["--out"], ["memory.tsv", "terms.tsv", *RUN]),
    "clean --force --train memory.tsv --train folder --exclude terms.tsv -o new.tsv": (
        ["-o", "--rejected"],
        ["memory.tsv", "terms.tsv", "folder/more.tsv"],
    ),
}
CASES = [
    (command, flag, name) for command, (flags, names) in COMMANDS.items() for flag in flags for name in names
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    for name in ("run", "other"):
        shutil.copytree(FIXTURES / "ae1d982/augmented/run", folder / name)
    (folder / "folder").mkdir()
    for name in ("terms.tsv", "memory.tsv", "folder/more.tsv"):
        write_lines(folder / name, ["en\tde", f"dog\tHund {name}", "the cat\tdie Katze"])
    for name in ("in.txt", "old.de", "old.en"):
        write_lines(folder / name, ["dog"])
    return folder


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.mark.parametrize(("command", "flag", "name"), CASES)
def test_an_input_is_refused_as_an_output(folder, tmp_path, monkeypatch, command, flag, name):
    monkeypatch.chdir(folder)
    (link := tmp_path / Path(name).name).symlink_to(folder / name)
    before = contents()
    for given in (name, link):
        outcome = run(*shlex.split(command), flag, given)
        assert outcome.status == 2 and str(given) in outcome.err, outcome.err
    assert contents() == before


def test_a_hard_link_and_standard_input_are_inputs_too(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.link(write_lines(Path("a"), ["dog"]), "b")
    assert run("translate", folder / "run", "-i", "a", "-o", "b").status == 2
    with open("a") as lines:
        command = [sys.executable, "-m", "nmt", "translate", folder / "run", "-o", "a"]
        done = subprocess.run(command, stdin=lines, capture_output=True, text=True)
    assert done.returncode == 2 and "standard input" in done.stderr
    assert Path("a").read_text() == "dog\n"


@pytest.mark.parametrize("flag", ["-o", "--rejected"])
def test_a_cleaned_table_is_replaced_only_by_force(folder, tmp_path, flag):
    edited = write_lines(tmp_path / "edited.tsv", ["mine"])
    command = "clean", "--train", folder / "memory.tsv", "-o", tmp_path / "new.tsv", flag, edited
    assert "--force" in run(*command).err and edited.read_text() == "mine\n"
    assert run(*command, "--force").status == 0 and "mine" not in edited.read_text()
