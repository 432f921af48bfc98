"""Installs into new environments outside the checkout. These fetch packages."""

import os
import shutil
import subprocess
import sys
import tarfile
import tomllib
import zipfile
from pathlib import Path

import pytest

from nmt.backends.native.build import SHARED, ZIG, compile_files, instruction_sets, source_files
from nmt.corpus.synthetic import distinct_pairs
from nmt.system.extras import EXTRAS
from tests.boosting.helpers import STUDENT
from tests.support import FIXTURES

pytestmark = pytest.mark.long

CHECKOUT = Path(__file__).parents[1]
MODEL = FIXTURES / "8012cf0/cpu_recipe/run"
PACKAGES = "import sysconfig; print(sysconfig.get_path('purelib'))"


def run(*words, cwd, given=None, status=0, **variables):
    environment = {key: value for key, value in os.environ.items() if key not in ("CC", "PYTHONPATH")}
    environment |= {key: str(value) for key, value in variables.items()} | {"OMP_NUM_THREADS": "1"}
    done = subprocess.run(words, cwd=cwd, env=environment, input=given, capture_output=True, encoding="utf-8")
    assert done.returncode == status, done.stdout + done.stderr
    return done


class Environment:
    def __init__(self, folder, dependencies=None):
        """It sees the packages of `dependencies`, which saves installing torch again."""
        self.folder = folder
        run(sys.executable, "-m", "venv", *["--without-pip"] * bool(dependencies), "venv", cwd=folder)
        self.packages = Path(self.python("-c", PACKAGES).stdout.strip())
        if dependencies:
            (self.packages / "dependencies.pth").write_text(str(dependencies.packages))

    def python(self, *words, **options):
        return run(self.folder / "venv/bin/python", *words, cwd=self.folder, **options)

    def install(self, *what, **variables):
        self.python("-m", "pip", "install", "--no-compile", *what, **variables)

    def nmt(self, *words, **options):
        return run(self.folder / "venv/bin/nmt", *words, cwd=self.folder, **options)


@pytest.fixture(scope="module")
def dependencies(tmp_path_factory):
    """Those that every install has, and no extra's."""
    environment = Environment(tmp_path_factory.mktemp("dependencies"))
    environment.install("torch==2.13.0")
    environment.install(*tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["dependencies"])
    return environment


@pytest.fixture
def new(tmp_path, dependencies):
    return Environment(tmp_path, dependencies)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository of the checkout's files, without what was built in it."""
    folder = tmp_path_factory.mktemp("source")
    for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=CHECKOUT).stdout.splitlines():
        if not name.startswith("tests/"):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, folder / name)
    for words in (["init"], ["add", "."], ["commit", "-m", "All"]):
        run("git", "-c", "user.name=test", "-c", "user.email=test@example.com", *words, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def git_url(source):
    return f"git+{source.as_uri()}"


@pytest.fixture(scope="module")
def wheel(git_url, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", git_url, cwd=folder)
    return next(folder.glob("nmt-*.whl"))


@pytest.fixture
def sdist(source, tmp_path):
    copy = shutil.copytree(source, tmp_path / "source")
    shutil.copytree(CHECKOUT / "nmt/backends/native/built", copy / "nmt/backends/native/built")
    run(sys.executable, "-m", "hatchling", "build", "-t", "sdist", cwd=copy)
    (archive,) = (copy / "dist").iterdir()
    with tarfile.open(archive) as files:
        assert not [name for name in files.getnames() if "/built/" in name]
    return archive


@pytest.mark.parametrize(("form", "has_compiler"), [("wheel", False), ("sdist", True), ("git_url", False)])
def test_an_install_trains_the_demo_and_translates_natively(request, new, form, has_compiler):
    (programs := new.folder / "bin").mkdir()
    (programs / "git").symlink_to(shutil.which("git"))
    path = os.environ["PATH"] if has_compiler else programs
    new.install(request.getfixturevalue(form), PATH=path)
    built = [file.name.partition("-")[0] for file in (new.packages / "nmt/backends/native/built").iterdir()]
    assert sorted(built) == sorted(instruction_sets())
    trained = new.nmt("train", "demo", "--device", "cpu", PATH=path)
    assert "native kernels" in trained.stderr and float(trained.stdout.split("test BLEU:")[1].split()[0]) > 90
    done = new.nmt("translate", "runs/demo", "--device", "cpu", given="The dog sees a cat.\n", PATH=path)
    assert done.stdout == "Der Hund sieht eine Katze.\n" and "PyTorch" not in done.stderr


def test_a_failed_build_leaves_a_working_install_whose_advice_brings_the_speed(new, git_url):
    def translate():
        return new.nmt("translate", MODEL, "--device", "cpu", given="Ein Hund.\n")

    new.install(git_url, CC="false")
    slow = translate()
    assert "with PyTorch, which is slower" in slow.stderr
    assert "run `python -m nmt.backends.native.build`" in slow.stderr
    new.python("-m", "nmt.backends.native.build")
    fast = translate()
    assert fast.stdout == slow.stdout and "PyTorch" not in fast.stderr


@pytest.mark.parametrize(
    ("target", "instruction_set"),
    [("x86_64-windows-gnu", "avx2"), ("x86_64-macos", "avx2"), ("aarch64-macos", "neon")],
)
def test_the_native_library_links_for_other_systems(tmp_path, target, instruction_set):
    pytest.importorskip("ziglang")
    for name in ("portable", instruction_set):
        compile_files(ZIG, name, source_files(), tmp_path / f"{name}.dll", *SHARED, "-target", target)
        assert b"processor_runs" in (tmp_path / f"{name}.dll").read_bytes()


SERVE = """
import subprocess, sys, urllib.request
command = [sys.executable, "-m", "nmt", "serve", sys.argv[1], "--port", "0"]
with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
    said = server.stderr.readline()
    if "Serving" not in said:
        print(said, file=sys.stderr)
        sys.exit(server.wait())
    try:
        form = b"source=de&target=en&format=html&q=Ein+Hund."
        print(urllib.request.urlopen(said.split()[-1] + "/translate", form).read())
    finally:
        server.terminate()
"""
USES = {
    "documents": [f"-m nmt document {MODEL} a.{kind} -o b.{kind}" for kind in ("md", "pot", "docx")],
    "serve": [f"serve.py {MODEL}"],
    "export": [f"-m nmt export {MODEL} -o onnx"],
    "tables": [f"-m nmt eval --hyp a.{kind} --ref a.{kind} --lang en" for kind in ("xlsx", "parquet")],
    "teachers": [f"-m nmt boost {MODEL} --out out --teacher teacher --rounds 0 --student student.yaml"],
    "tensorboard": ["-m nmt train demo --steps 2 --set training.tensorboard=true"],
    "ja": ["-m nmt eval --hyp a.md --ref a.md --lang ja"],
    "ko": ["-m nmt eval --hyp a.md --ref a.md --lang ko"],
}


@pytest.mark.parametrize("extra", EXTRAS)
def test_an_extra_is_asked_for_and_then_works_alone(new, wheel, extra):
    (new.folder / "a.md").write_text("Ein *Hund* sieht eine Katze.\n")
    (new.folder / "a.pot").write_text('msgid "Ein Hund"\nmsgid_plural "Hunde"\nmsgstr[0] ""\nmsgstr[1] ""\n')
    shutil.copy(CHECKOUT / "tests/documents/samples/pandoc.docx", new.folder / "a.docx")
    (new.folder / "serve.py").write_text(SERVE)
    table = pytest.importorskip("pyarrow").table({"de": ["Ein Hund."], "en": ["A dog."]})
    pytest.importorskip("pyarrow.parquet").write_table(table, new.folder / "a.parquet")
    book = pytest.importorskip("openpyxl").Workbook()
    for row in (("de", "en"), ("Ein Hund.", "A dog.")):
        book.active.append(row)
    book.save(new.folder / "a.xlsx")

    if extra == "teachers":
        pytest.importorskip("tests.boosting.tiny_teachers").opus(new.folder / "teacher", "de", "en")
        (new.folder / "student.yaml").write_text(STUDENT)

    new.install(wheel)
    assert f"[{extra}]" in new.python(*USES[extra][0].split(), status=2, no_proxy="127.0.0.1").stderr
    new.install(f"nmt[{extra}]")
    for command in USES[extra]:
        new.python(*command.split(), no_proxy="127.0.0.1")


def test_the_notebook_installs_nmt_and_gives_a_model_of_the_demos_text(new, wheel):
    (new.folder / "demo.tsv").write_text("".join(f"{en}\t{de}\n" for en, de in distinct_pairs(3000)), "utf-8")
    new.install("ipykernel", "nbclient")
    new.python(CHECKOUT / "tests/notebook_user.py", CHECKOUT / "docs/notebook.ipynb", wheel)
    with zipfile.ZipFile(new.folder / "downloaded.zip") as archive:
        archive.extractall(new.folder / "model")
    assert (
        new.nmt("translate", "model", given="The dog sees a cat.\n").stdout == "Der Hund sieht eine Katze.\n"
    )
