"""What callers and scripts rely on in release 2, beyond release 1, as listed in surface.yaml."""

import dataclasses
from pathlib import Path

import pytest
import yaml

import nmt
from tests.release1.support import FIXTURES, json_lines, load, output, write_lines
from tests.release1.test_surface import assert_fields, assert_holds, dry_run, flags_in

SURFACE = yaml.safe_load(Path(__file__).with_name("surface.yaml").read_bytes())
FOLDER = FIXTURES / "release2/augmented"
MODEL, SOURCES, REFERENCES = FOLDER / "run", FOLDER / "valid.de", FOLDER / "valid.en"
LINE = "DER BÄR HAT ZWEI Eier."


@pytest.fixture(autouse=True)
def memory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_lines(Path("memory.tsv"), [f"{LINE}\tRemembered."])


def test_the_package_keeps_its_names_and_their_fields():
    assert set(SURFACE["names"]) <= set(nmt.__all__) and all(getattr(nmt, name) for name in SURFACE["names"])
    fields = [field.name for field in dataclasses.fields(nmt.Translation)]
    assert fields[: len(SURFACE["Translation"])] == SURFACE["Translation"]
    assert list(nmt.MemoryMatch._fields[:3]) == SURFACE["MemoryMatch"]


@pytest.mark.parametrize(("name", "case"), SURFACE["options"].items())
def test_an_option_keeps_its_default_and_has_an_effect(name, case):
    def search(**options):
        return list(load(MODEL).search([LINE], **case.get("under", {}), **options))

    assert search(**{name: case["default"]}) == search() != search(**{name: case["other"]})


@pytest.mark.parametrize(("command", "flags"), SURFACE["flags"].items())
def test_a_command_keeps_its_flags(command, flags):
    found = flags_in(output(command, "--help"))
    assert {flag: found.get(flag) for flag in flags} == flags


def test_every_setting_keeps_its_default():
    recipe = write_lines(Path("least.yaml"), ["seed: 1", f"data: {{train: ['{SOURCES}', '{REFERENCES}']}}"])
    assert_holds(dry_run(recipe), SURFACE["settings"])


def test_translate_and_eval_keep_their_json_fields():
    source = write_lines(Path("lines"), [f"{LINE} 北京"])
    flags = ["-i", source, "--memory", "memory.tsv", "--format", "jsonl", "--device", "cpu"]
    assert_fields(json_lines(output("translate", MODEL, *flags)), [SURFACE["json"]["translate"]])
    flags = ["--src", SOURCES, "--ref", REFERENCES, "--robustness", "--json", "--beam", 1, "--device", "cpu"]
    assert_fields(json_lines(output("eval", "--model", MODEL, *flags)), [SURFACE["json"]["eval"]])
