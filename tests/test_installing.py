"""`pip install` builds the native library, and works without it. These fetch the build's packages."""

import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from nmt.backends.native.build import instruction_sets
from tests.release1.support import FIXTURES

pytestmark = pytest.mark.long

CHECKOUT = Path(__file__).parents[1]
MODEL = FIXTURES / "release1/cpu_recipe/run"


def run(*words, cwd, given=None, **variables):
    environment = {key: value for key, value in os.environ.items() if key not in ("CC", "PYTHONPATH")}
    environment |= {key: str(value) for key, value in variables.items()}
    done = subprocess.run(words, cwd=cwd, env=environment, input=given, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture
def source(tmp_path):
    """The checkout's files, without what was built in it."""
    for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=CHECKOUT).stdout.splitlines():
        if not name.startswith("tests/"):
            (tmp_path / "source" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, tmp_path / "source" / name)
    return tmp_path / "source"


def path(source):
    return source


def git_url(source):
    for words in (["init"], ["add", "."], ["commit", "-m", "All"]):
        run("git", "-c", "user.name=test", "-c", "user.email=test@example.com", *words, cwd=source)
    return f"git+{source.as_uri()}"


def sdist(source):
    shutil.copytree(CHECKOUT / "nmt/backends/native/built", source / "nmt/backends/native/built")
    run(sys.executable, "-m", "hatchling", "build", "-t", "sdist", cwd=source)
    (archive,) = (source / "dist").iterdir()
    with tarfile.open(archive) as files:
        assert not [name for name in files.getnames() if "/built/" in name]
    return archive


def install(what, site, **variables):
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-cache-dir"]
    run(*pip, "--target", site, what, cwd=site.parent, **variables)
    (record,) = site.glob("nmt-*.dist-info/WHEEL")
    return record.read_text()


def translate(site):
    return run(
        sys.executable, "-m", "nmt", "translate", MODEL, "--device", "cpu", cwd=site, given="Ein Hund.\n"
    )


@pytest.mark.parametrize("form", [path, git_url, sdist])
def test_an_install_builds_the_library_without_a_system_compiler(source, tmp_path, form):
    programs, site = tmp_path / "bin", tmp_path / "site"
    programs.mkdir()
    (programs / "git").symlink_to(shutil.which("git"))
    assert "Root-Is-Purelib: false" in install(form(source), site, PATH=programs)
    built = [file.name.partition("-")[0] for file in (site / "nmt/backends/native/built").iterdir()]
    assert sorted(built) == sorted(instruction_sets())
    done = translate(site)
    assert done.stdout == translate(CHECKOUT).stdout and "PyTorch" not in done.stderr


def test_a_failed_build_leaves_a_working_install_whose_advice_brings_the_speed(source, tmp_path):
    site = tmp_path / "site"
    assert "Tag: py3-none-any" in install(source, site, CC="false")
    slow = translate(site)
    assert "with PyTorch, which is slower" in slow.stderr
    assert "run `python -m nmt.backends.native.build`" in slow.stderr
    run(sys.executable, "-m", "nmt.backends.native.build", cwd=site)
    fast = translate(site)
    assert fast.stdout == slow.stdout and "PyTorch" not in fast.stderr
