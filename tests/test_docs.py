"""The docs' links lead somewhere, the flags, settings and files that they name exist,
and their commands run on stand-ins for the files.
"""

import io
import json
import os
import pkgutil
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

import nmt
from nmt.cli.main import COMMANDS, command_parser
from nmt.config.schema import Config
from nmt.corpus.synthetic import distinct_pairs
from tests.support import output
from tests.training.two_workers import LOOPBACK, free_port

CHECKOUT = Path(__file__).parents[1]
PAGES = [CHECKOUT / "README.md", CHECKOUT / "data/README.md", *sorted(CHECKOUT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# These download packages, corpora or models, or run the tests themselves.
NOT_RUN = re.compile(
    r"pip install|git (clone|worktree)|\bM/|\$DATA|scripts/benchmark|pytest|renew_fingerprints|--teacher"
)
# These take a moment, and need no shell.
QUICK = re.compile(r"nmt (translate|score|eval|document|clean|inspect|report) (?=.*\.)[^|<>]*")
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(CHECKOUT)))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, CHECKOUT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere_and_no_block_hides_from_the_check(page):
    text = BLOCK.sub("", page.read_text("utf-8"))
    assert not re.search(r"\n\n {4}(nmt|python|pip|echo) ", text)
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", re.sub("`[^`]*`", "", text)):
        target = page.parent / name if name else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{name}#{anchor}"


def test_every_flag_of_a_command_in_the_text_exists():
    known = {name: set(re.findall(r"--[\w-]+", command_parser(name).format_help())) for name in COMMANDS}
    for page in PAGES:
        for name, rest in re.findall(rf"\bnmt ({'|'.join(COMMANDS)})\b([^`|\n]*)", page.read_text("utf-8")):
            assert set(re.findall(r"--[\w-]+", rest)) <= known[name], f"{page.name}: nmt {name}{rest}"


@each_page
def test_every_setting_file_and_python_name_in_the_text_exists(page):
    text, sections = page.read_text("utf-8"), Config.model_fields
    for section, key in re.findall(rf"[` ]({'|'.join(sections)})\.(\w+)(?:`|=|: )", text):
        is_file = key in ("json", "safetensors", "py")
        assert is_file or key in sections[section].annotation.model_fields, f"{section}.{key}"
    for path in re.findall(r"[` ]((?:nmt|scripts|tests|\.ci)/[\w./]*\w)", text):
        assert (CHECKOUT / path).exists(), path
    for name in re.findall(r"`(nmt\.[\w.]+)`", text):
        pkgutil.resolve_name(name)


def test_every_benchmark_that_is_named_exists():
    for name in re.findall(r"`(\w+\.py)\b", (CHECKOUT / "docs/benchmarks.md").read_text("utf-8")):
        assert (CHECKOUT / "scripts/benchmarks" / name).exists(), name


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    """Whatever a file's name says, it holds the demo's English and German."""
    folder, book = tmp_path_factory.mktemp("examples"), pytest.importorskip("openpyxl").Workbook
    pairs = distinct_pairs(1200)
    train, held, other = pairs[:400], pairs[400:440], pairs[440:]

    def write(names, lines):
        for name in names.split():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text("".join(f"{line}\n" for line in lines), "utf-8")

    for stems, rows in (
        ("train corpus news pairs manuals health book corpora/a", train),
        ("valid dev test", held),
    ):
        for language, side in (("en", 0), ("de", 1), ("fr", 1), ("ha", 1), ("ru", 1)):
            write(" ".join(f"{stem}.{language}" for stem in stems.split()), [row[side] for row in rows])
    write("english.txt", [english for english, _ in other])
    write("news.ha new.de manual.de", [german for _, german in other])
    write("old.en new.en output.en", [english for english, _ in held])
    write("pairs.tsv", ["de\ten", *(f"{german}\t{english}" for english, german in train)])
    write("test.tsv", [f"{german}\t{english}" for english, german in held])
    write("sheet.csv older.csv", ["id,en,de", *(f'{n},"{en}","{de}"' for n, (en, de) in enumerate(train))])
    (folder / "sheet.csv").write_text((folder / "sheet.csv").read_text("utf-8"), "cp1252")
    write("test.jsonl", [json.dumps({"de": de, "en": en}) for en, de in held])
    unit = '<tu><tuv xml:lang="en"><seg>{}</seg></tuv><tuv xml:lang="de"><seg>{}</seg></tuv></tu>'
    write("memory.tmx approved.tmx", ["<tmx><body>", *(unit.format(*row) for row in train), "</body></tmx>"])
    segments = [f'<seg id="{number}">{de}</seg>' for number, (_, de) in enumerate(held, 1)]
    write("output.de.sgm newstest.de.sgm", ["<refset>", '<doc docid="a">', *segments, "</doc>", "</refset>"])
    words = sorted({word.strip(".,").lower() for _, german in train for word in german.split()})
    write("lexicon.tsv", [f"{word}\t{' '.join(word.upper())}" for word in words])
    inflected = [f"{word}\t{word}te\tV;IND;PST;3;SG" for word in words]
    write("deu.trn", inflected[20:])
    write("deu.dev deu.tst", inflected[:20])
    write("terms.tsv", ["Hund\tdog"])
    write("hilfe.md", ["# Der *Hund*"])
    write("messages.pot", ['msgid "A dog."', 'msgstr ""'])
    write("res/values/strings.xml", ['<resources><string name="a">A dog.</string></resources>'])
    recipe = dict(BLOCK.findall((CHECKOUT / "docs/training.md").read_text("utf-8")))["yaml"]
    write("mine.yaml", recipe.splitlines())
    for name, rows in (("sentences.xlsx", train), ("test.xlsx", held)):
        sheets = book()
        for row in [("English", "Hausa"), *rows]:
            sheets.active.append(row)
        sheets.save(folder / name)
    for name in ("bericht.docx", "leaflet.docx"):
        shutil.copy(CHECKOUT / "tests/documents/samples/libreoffice.docx", folder / name)
    for names in ("de-en news narrow wide boosted", "en-de demo", "en-ru"):
        first, *copies = (folder / "runs" / name for name in names.split())
        files = [folder / f"train.{language}" for language in first.name.split("-")]
        nmt.train("demo", train=files, out=first, steps=60, device="cpu")
        for copy in copies:
            shutil.copytree(first, copy)
    return folder


def commands_of(page):
    """A Python block is one command. Training is cut short, and a server stays on this machine."""
    port = str(free_port())
    for language, block in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            yield [sys.executable, "-c", block]
        for line in re.sub(r"\\\n|(?<=&&)\n", "", block).splitlines() if language == "sh" else []:
            line = re.sub(r"\s+# .*", "", line).replace("0.0.0.0", "127.0.0.1").replace("5000", port)
            if "nmt train" in line and not line.endswith("nmt train demo"):
                line += " --steps 20"
            line = line.replace("nmt serve", f"exec nmt serve --port {port}")
            line = line.replace("torchrun", f"torchrun --master-addr 127.0.0.1 --master-port {free_port()}")
            if not NOT_RUN.search(line):
                yield ["bash", "-o", "pipefail", "-c", line]


@pytest.mark.parametrize(
    "name", ["data/README.md", "docs/training.md", "docs/translating.md", "docs/scoring.md"]
)
def test_every_quick_command_runs(examples, tmp_path, monkeypatch, name):
    """Without those that need a run which an earlier command trains."""
    monkeypatch.chdir(shutil.copytree(examples, tmp_path / "user"))
    lines = [command[-1] for command in commands_of(CHECKOUT / name) if QUICK.fullmatch(command[-1])]
    lines = [line for line in lines if all(map(os.path.exists, re.findall(r"runs/[\w-]+", line)))]
    assert lines
    for line in lines:
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"Ein Hund.\n")))
        output(*shlex.split(line)[1:])


@pytest.mark.long
@each_page
def test_every_command_that_needs_no_download_runs(examples, tmp_path, page):
    folder, text = shutil.copytree(examples, tmp_path / "user"), page.read_text("utf-8")
    for made in re.findall(r'out[ =]"?(runs/[\w-]+)', text):
        shutil.rmtree(folder / made, ignore_errors=True)
    if "nmt train demo" in text:
        shutil.rmtree(folder / "runs/demo", ignore_errors=True)
    (programs := tmp_path / "bin").mkdir()
    for name, start in (("python", ""), ("nmt", "-m nmt"), ("torchrun", "-m torch.distributed.run")):
        (programs / name).write_text(f'#!/bin/sh\nexec "{sys.executable}" {start} "$@"\n')
        (programs / name).chmod(0o755)
    variables = {"PATH": f"{programs}:{os.environ['PATH']}", "PYTHONPATH": str(CHECKOUT), "no_proxy": "*"}
    variables |= LOOPBACK | {"OMP_NUM_THREADS": "1"}
    options = {"cwd": folder, "env": os.environ | variables, "encoding": "utf-8"}
    with ExitStack() as server:
        for command in commands_of(page):
            if "nmt serve" in command[-1]:
                server.close()
                started = server.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE, **options))
                server.callback(started.kill)
                assert any(line.startswith("Serving") for line in started.stderr), command[-1]
            else:
                done = subprocess.run(command, input="Ein Hund.\n", capture_output=True, **options)
                assert done.returncode == 0 and '{"error"' not in done.stdout, f"{command[-1]}\n{done.stderr}"
