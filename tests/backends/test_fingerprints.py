import shutil
from pathlib import Path

import pytest

from nmt.backends.fingerprints import FINGERPRINTS, change_in, change_to, fingerprint
from nmt.model import attention
from nmt.model.cells import LstmCell
from renew_fingerprints import renew
from tests.model.helpers import new_network

CHECKOUT = Path(__file__).parents[2]


def test_the_fingerprints_are_current():
    assert change_in(*FINGERPRINTS) is None, (
        "if the fast paths follow it: python scripts/renew_fingerprints.py"
    )


def test_code_counts_and_prose_does_not():
    stock = fingerprint(b"def f(x):\n    return x.tanh()\n")
    assert stock == fingerprint(b'"""A module."""\r\ndef f( x ):\r\n  "Why."\r\n  return x.tanh()  # so\r\n')
    assert stock != fingerprint(b"def f(x):\n    return x.tanh().clamp(-1e9, 1e9)\n")
    assert len({fingerprint(f"x = {value}".encode()) for value in (0, 0.0, False, None, "0", "'0'", [])}) == 6


CHANGES_IN_MEMORY = {
    "LstmCell.step is replaced": lambda patch, cell: patch.setattr(LstmCell, "step", lambda *_: None),
    "LstmCell.recur is replaced": lambda patch, cell: patch.setattr(LstmCell, "recur", lambda *_: None),
    "its step is replaced": lambda patch, cell: patch.setattr(cell, "step", print),
    "it has a hook": lambda patch, cell: cell.register_forward_hook(print),
    "reverse_rows is replaced": lambda patch, cell: patch.setattr("nmt.model.masks.reverse_rows", print),
    "by_direction is replaced": lambda patch, cell: patch.setattr("nmt.model.cells.base.by_direction", print),
}


@pytest.mark.parametrize("said", CHANGES_IN_MEMORY)
def test_a_change_made_in_memory_is_seen(monkeypatch, said):
    cell = new_network().decoder.cells[0]
    assert change_to(cell) is None
    CHANGES_IN_MEMORY[said](monkeypatch, cell)
    assert said in change_to(cell)


def test_an_edit_that_was_imported_counts_after_its_file_is_put_back(monkeypatch):
    edited = {"__name__": attention.__name__}
    exec(Path(attention.__file__).read_text(encoding="utf-8").replace(".tanh()", ".relu()"), edited)
    monkeypatch.setattr(attention, "Attention", edited["Attention"])
    assert change_in(attention.__name__) == "nmt.model.attention.Attention.score is replaced"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("edit", "renewed"), [("(query + keys).tanh()", True), ("(keys + query).relu()", False)]
)
def test_fingerprints_are_renewed_only_if_the_fast_paths_still_agree(tmp_path, edit, renewed):
    for folder in ("nmt", "configs", "scripts", "tests"):
        shutil.copytree(CHECKOUT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("fixtures"))
    shutil.copy(CHECKOUT / "pyproject.toml", tmp_path)
    source, stored = tmp_path / "nmt/model/attention.py", tmp_path / "nmt/backends/fingerprints.json"
    source.write_bytes(source.read_bytes().replace(b"(keys + query).tanh()", edit.encode()))
    before = stored.read_bytes()
    status = renew(tmp_path, "tests/backends/cpu/test_accelerator.py::test_the_kernels_equal_plain")
    assert (status == 0, stored.read_bytes() != before) == (renewed, renewed)
