import re
import sys
import tomllib
from pathlib import Path

import pytest
import torch

import nmt
from nmt.backends.cpu import accelerator
from nmt.backends.native import engine
from nmt.cli.main import main
from nmt.doctor import agreement
from nmt.system.extras import EXTRAS


@pytest.fixture(autouse=True)
def fewer_sentences(monkeypatch):
    monkeypatch.setattr(agreement, "SENTENCES", 3)


def test_the_report_has_versions_extras_and_each_paths_agreement_but_no_folder(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    assert main(["doctor"]) == 0
    report = capsys.readouterr().out
    assert f"torch {torch.__version__.partition('+')[0]}" in report and nmt.__version__ in report
    assert re.search(r"Missing extras: .*export", report)
    for path in ("Training on the CPU: native kernels", "Translating natively", "Translating on the CPU"):
        assert f"agrees  {path}" in report
    assert "int8" in report and str(Path.home()) not in report and sys.prefix not in report


def test_a_wrong_gradient_a_wrong_weight_and_a_crash_are_each_found(capsys, monkeypatch):
    loss, weights = accelerator.replace_by_gradient, engine.list_weights

    def halved_gradient(library, logits, *others):
        total = loss(library, logits, *others)
        logits[0] /= 2
        return total

    def reversed_positions(given, *others):
        return weights({name: -each if "position" in name else each for name, each in given.items()}, *others)

    monkeypatch.setattr(accelerator, "replace_by_gradient", halved_gradient)
    monkeypatch.setattr(engine, "list_weights", reversed_positions)
    monkeypatch.setattr("nmt.backends.cpu.stepper.CpuStepper.start", None)
    assert main(["doctor", "--device", "cpu"]) == 1
    output = capsys.readouterr()
    assert "FAILS   Training on the CPU" in output.out and "TypeError" in output.out
    assert re.search(r"FAILS   Translating natively: \w+, fp32", output.out)
    assert output.err.startswith("error: ") and "speed.fused=false" in output.err


def test_a_torch_that_cannot_be_loaded_still_leaves_the_versions(capsys, monkeypatch):
    monkeypatch.delitem(sys.modules, "nmt.doctor.agreement")
    monkeypatch.setitem(sys.modules, "torch", None)
    assert main(["doctor"]) == 1
    output = capsys.readouterr()
    assert "Packages:" in output.out and "cannot be loaded" in output.err


def test_every_extra_for_users_is_known():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))["project"]
    assert set(project["optional-dependencies"]) - {"test", "dev"} == set(EXTRAS)
