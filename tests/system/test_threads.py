import sys
from types import SimpleNamespace

import pytest

from nmt.system import threads


@pytest.mark.parametrize(
    ("asked", "of_torch", "expected"),
    [("", None, 4), ("6", None, 6), ("0", None, 4), ("", 64, 4), ("", 2, 2), ("6", 6, 6)],
)
def test_a_quota_of_four_cores_holds_unless_the_user_chose(monkeypatch, asked, of_torch, expected):
    monkeypatch.setattr(threads, "usable_cores", lambda: 4)
    monkeypatch.setenv("OMP_NUM_THREADS", asked)
    monkeypatch.setitem(sys.modules, "torch", of_torch and SimpleNamespace(get_num_threads=lambda: of_torch))
    assert threads.cpu_threads() == expected


def test_the_cores_are_those_of_the_container(monkeypatch):
    monkeypatch.setattr("loky.backend.context._cpu_count_cgroup", lambda _: 1)
    assert threads.usable_cores.__wrapped__() == 1
