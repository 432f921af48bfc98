import subprocess
import sys

import pytest

from harness.checkouts import OURS, checked_out, environment
from harness.timing import NMT, Ratio, run_command, take_turns
from nmt.errors import UsageError

needs_git = pytest.mark.skipif(not (OURS.path / ".git").exists(), reason="not a git checkout")


def test_contenders_take_turns_and_are_compared_round_by_round():
    clock = iter([2, 1, 200, 100, 3, 9])
    ours, theirs = take_turns([clock.__next__, clock.__next__], rounds=3)
    assert (ours, Ratio.of(ours, theirs).median) == ([2, 200, 3], 2)


def test_a_command_gives_its_lines_and_its_own_memory():
    done = run_command(
        [sys.executable, "-c", "print(input(), end='\\n\\n'); b'x' * 50_000_000"], stdin=b"a\n"
    )
    assert done.lines == ["a", ""] and 50 < done.peak_megabytes < 100
    with pytest.raises(subprocess.CalledProcessError):
        run_command([sys.executable, "-c", "raise SystemExit(3)"])


@needs_git
def test_a_commit_runs_from_its_own_files():
    with checked_out(["HEAD"]) as (_, commit):
        (commit.path / "nmt" / "__main__.py").write_text("print('the copy')")
        assert run_command(NMT, environment([commit.path], None, 1)).lines == ["the copy"]


@needs_git
def test_an_unknown_commit_is_refused():
    with pytest.raises(UsageError, match="neither a commit nor a checkout"), checked_out(["no-such-commit"]):
        pass
