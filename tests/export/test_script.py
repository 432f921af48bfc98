"""The folder's translate.py against `nmt translate`."""

import io
import random
import re
import shutil
import subprocess
import sys
from ast import Import, ImportFrom, parse

import pytest
from sentencepiece import SentencePieceTrainer

from nmt.config.schema import SearchConfig
from nmt.storage.card import ModelCard
from nmt.storage.model_folder import TrainedModel
from nmt.text.subwords import Subwords, Vocabulary
from nmt.translate.translator import languages_of
from tests.export.helpers import assert_as_nmt, exported, open_export, run_script, script_command
from tests.model.helpers import new_network
from tests.search.helpers import WORDS, learned_model, subwords_model, word_pairs
from tests.support import FIXTURES, load, output

LINES = [source for source, _ in word_pairs(6, seed=3)]
REAL = [
    "„hund <b>katze</b> %s“ …",
    "rot (blau baum) 1.299,50 € hund",
    "今天天气很好",
    "Vierzig hund.Eine katze?!",
]


@pytest.mark.parametrize("options", [{}, {"beam": 1}, {"raw": True}, {"beam": 12, "tag": "<en>"}])
def test_it_translates_as_nmt_does(tagged, options):
    lines = [*LINES, *REAL, "", " ", "<bt>", "<bt> hund", LINES[0], "Hund sieht. " * 2 + "katze, " * 5]
    assert len(set(assert_as_nmt(tagged, lines, **options))) > 3


@pytest.mark.slow
@pytest.mark.parametrize("penalty", [0, 0.6, 2])
def test_it_searches_with_the_models_own_settings(tmp_path, penalty):
    model = learned_model()  # its hypotheses end, unlike an untrained model's
    model.card = model.card.model_copy(update={"search": SearchConfig(beam=3, length_penalty=penalty)})
    rng = random.Random(0)
    lines = [" ".join(rng.choices([*WORDS, "x", "ei"], k=rng.randint(1, 6))) for _ in range(150)]
    assert_as_nmt(exported(model, tmp_path), lines)


@pytest.mark.slow
def test_it_reads_a_subword_model_from_elsewhere_and_a_second_vocabulary(tmp_path):
    file, texts = io.BytesIO(), [source for source, _ in word_pairs(100)]
    SentencePieceTrainer.train(sentence_iterator=iter(texts), model_writer=file, vocab_size=24, minloglevel=2)
    vocabulary = Vocabulary(Subwords(subwords_model(), ["<bt>"]), Subwords(file.getvalue()))
    for name, sides in {
        "out": vocabulary,
        "in": Vocabulary(vocabulary.target, Subwords(subwords_model())),
    }.items():
        network = new_network(*map(len, sides), encoder_layers=1, decoder_layers=1).eval()
        model = TrainedModel(network, sides, ModelCard(model=network.config, langs=("de", "en"), longest=9))
        assert any(assert_as_nmt(exported(model, tmp_path / name), [*LINES, "▁ Ünknown"]))


@pytest.mark.slow
@pytest.mark.parametrize("card", sorted(FIXTURES.glob("**/best/model.json")), ids=lambda card: card.parts[-4])
def test_every_released_model_is_exported(card, tmp_path):
    run = card.parents[1]
    output("export", run, "-o", tmp_path / "onnx")
    ours, theirs = open_export(tmp_path / "onnx"), load(run)
    lines = ["eins zwei drei", "vier", "", "<bt> fünf sechs", "eins zwei drei vier. " * 9]
    for tag in (None, *languages_of(theirs).tags):
        assert ours.translate(lines, tag) == theirs.translate(lines, tag=tag)


def test_it_runs_alone_and_reads_lines_as_nmt_does(tagged, tmp_path):
    text = "\ufeffhund katze\r\n\r\n<bt> rot\u2028blau\rbaum\n猫".encode()
    (tmp_path / "in").write_bytes(text)
    expected = output("translate", tagged.parent / "model", "--beam", "2", "-i", tmp_path / "in")
    ran = run_script(tagged, text, "--beam", "2")
    assert (ran.returncode, ran.stdout.decode()) == (0, expected) and b"cannot read" in ran.stderr
    assert expected.count("\n") == 4


def test_it_imports_only_what_its_requirements_name(tagged):
    ran = subprocess.run(
        [sys.executable, "-B", "-X", "importtime", tagged / "translate.py"],
        input="\n".join([*REAL, *(f"hund {'a' * (n % 20)} {'b' * (n // 20)}" for n in range(300))]).encode(),
        capture_output=True,
    )
    importers = re.findall(r"(?m)\| +(nmt_pipeline[\w.]*)$", ran.stderr.decode())
    files = [tagged / f"{name.replace('.', '/')}.py" for name in importers]
    nodes = [node for file in files if file.exists() for node in parse(file.read_bytes()).body]
    names = [alias.name for node in nodes if isinstance(node, Import) for alias in node.names]
    names += [node.module for node in nodes if isinstance(node, ImportFrom)]
    after_start = ran.stderr.decode().rpartition("| site\n")[2]
    names += re.findall(r"(?m)\| ([a-z][\w.]*)$", after_start)  # those that a function imports
    required = set(re.findall(r"^[\w-]+", (tagged / "requirements.txt").read_text(), re.MULTILINE))
    assert "regex" in names and not required & {"torch", "nmt"}
    assert {name.partition(".")[0] for name in names} - sys.stdlib_module_names <= {
        *required,
        "nmt_pipeline",
        "pydantic_core",
        "yaml",
    }


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        (b"hund\nK\xe4se\n", [], "line 2"),
        ("hund\n".encode("utf-16-le"), [], "line 1"),
        (b"hund\n" + b"a" * 5_000_000, [], "line 2: longer than the limit"),
        (b"", ["--tag", "<fr>"], "<fr> is unknown to this model: its tags are <bt>, <en>"),
        (b"", ["--beam", "0"], "--beam 0"),
    ],
    ids=["cp1252", "utf-16", "long", "tag", "beam"],
)
def test_bad_input_is_refused_in_a_line(tagged, text, flags, message):
    ran = run_script(tagged, text, *flags)
    assert ran.returncode == 2 and message in ran.stderr.decode() and ran.stderr.count(b"\n") == 1


@pytest.mark.slow
def test_a_line_is_answered_before_the_next_comes_and_a_closed_pipe_ends_it_quietly(tagged):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(script_command(tagged), bufsize=0, **pipes) as process:
        process.stdin.write(b"hund\n")
        assert process.stdout.readline().decode() == open_export(tagged).translate(["hund"])[0] + "\n"
        process.stdout.close()
        process.stdin.write(b"katze\n")
        assert (process.wait(60), process.stderr.read()) == (141, b"")


@pytest.mark.slow
def test_a_file_with_only_carriage_returns_has_as_many_lines_as_nmt_sees(tagged):
    assert run_script(tagged, b"hund\r\rkatze\r").stdout == run_script(tagged, b"hund\n\nkatze\n").stdout


@pytest.mark.slow
@pytest.mark.parametrize("name", ["decoder.onnx", "subwords.model", "model.json"])
def test_a_damaged_file_is_reported_in_a_line(tagged, tmp_path, name):
    folder = shutil.copytree(tagged, tmp_path / "onnx")
    (folder / name).write_bytes((tagged / name).read_bytes()[:100])
    ran = run_script(folder, b"hund\n")
    assert (
        (ran.returncode, ran.stdout) == (2, b"")
        and ran.stderr.startswith(b"error: ")
        and name.encode() in ran.stderr
    )


def test_telemetry_is_off_before_onnx_runtime_is_loaded(tagged, tmp_path, monkeypatch):
    (tmp_path / "onnxruntime.py").write_text(
        "import os; raise SystemExit(os.getenv('ORT_DISABLE_TELEMETRY'))"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    assert run_script(tagged, b"").stderr.strip() == b"1"


@pytest.mark.long
def test_it_runs_in_a_new_environment_with_only_its_requirements(tagged, tmp_path):
    from export import new_environment

    python = new_environment(tmp_path / "venv", tagged / "requirements.txt")
    found = subprocess.check_output([*python, tagged / "translate.py"], input="\n".join(LINES).encode())
    assert found.decode().split("\n")[:-1] == assert_as_nmt(tagged, LINES)
