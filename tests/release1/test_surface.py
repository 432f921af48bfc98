"""What callers and scripts rely on in release 1, as listed in surface.yaml.

An addition passes. A removal, a reordering or a changed default fails.
"""

import dataclasses
import errno
import inspect
import io
import logging
import os
import re
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest
import yaml

import nmt
from tests.release1.support import (
    FIXTURES,
    json_lines,
    load,
    metrics,
    output,
    read_json,
    run,
    translate,
    translate_command,
    write_lines,
)

SURFACE = yaml.safe_load(Path(__file__).with_name("surface.yaml").read_bytes())
GRU, RNN = FIXTURES / "release1/gru", FIXTURES / "release1/rnn"
MODEL, SOURCES, REFERENCES = GRU / "run", GRU / "valid.de", GRU / "valid.en"
LINES = ["Der Bär hat zwei Eier.", "Nüsse %s"]
OUTPUTS = ["The cat sees two eggs.", "A child has five red apples."]
TARGETS = ["The cat sees two nuts.", "A child eats five red apples."]


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    """Two updates, with every optional field of the run's files filled."""
    settings = {
        "device": "cpu",
        "data": {
            "train": [{"files": [str(SOURCES), str(REFERENCES)], "tag": "<a>"}],
            "test": str(GRU / "test.tsv"),
        },
        "vocab": {"size": 400},
        "model": {"width": 8, "encoder_layers": 1, "decoder_layers": 1},
        "training": {"steps": 2, "log_every": 1},
        "validation": {"tokenize": "13a"},
        "search": {"beam": 1},
    }
    return write_lines(tmp_path_factory.mktemp("recipe") / "tiny.yaml", [yaml.safe_dump(settings)])


@pytest.fixture(scope="module")
def trained(recipe):
    return nmt.train(recipe, out=recipe.parent / "run")


def assert_in_order(found, wanted):
    assert [name for name in found if name in wanted] == list(wanted)


def assert_holds(found, wanted, leaf=lambda value: value):
    """`found` has all of `wanted`, in order. A list in `wanted` describes each item by its only one."""
    if isinstance(wanted, dict):
        assert_in_order(found, wanted)
        for key in wanted:
            assert_holds(found[key], wanted[key], leaf)
    elif isinstance(wanted, list):
        assert isinstance(found, list) and found
        for item in found:
            assert_holds(item, wanted[0], leaf)
    else:
        assert leaf(found) == wanted


def assert_fields(found, wanted):
    assert_holds(found, wanted, leaf=lambda value: type(value).__name__)


# Python


def test_the_package_exports_its_api():
    assert {"Translator", "evaluate", "train"} <= set(nmt.__all__) & set(dir(nmt))


@pytest.mark.parametrize("name", SURFACE["signatures"])
def test_a_signature_keeps_its_parameters(name):
    function = nmt
    for part in name.split("."):
        function = getattr(function, part)
    found = inspect.signature(function).parameters
    wanted = inspect.signature(eval(f"lambda {SURFACE['signatures'][name]}: None")).parameters

    assert_in_order(found, wanted)
    for key, old in wanted.items():
        assert (key, found[key].kind, found[key].default) == (key, old.kind, old.default)
    positional = [key for key, old in wanted.items() if old.kind < old.KEYWORD_ONLY]
    assert list(found)[: len(positional)] == positional
    added = [new for key, new in found.items() if key not in wanted]
    variadic = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
    assert [new.name for new in added if new.default is new.empty and new.kind not in variadic] == []


def option_case(name):
    case = SURFACE["search_options"][name]
    return FIXTURES / "release1" / case.get("model", "gru") / "run", case.get("under", {}), case


@pytest.mark.parametrize("name", SURFACE["search_options"])
def test_a_search_option_keeps_its_default_and_has_an_effect(name):
    model, under, case = option_case(name)
    translator = load(model)

    def search(**options):
        return list(translate(translator.search, LINES, **under, **options))

    unset, other = search(), search(**{name: case["other"]})
    assert search(**{name: case["default"]}) == unset
    assert other != unset
    best = translate(translator.translate, LINES, **under, **{name: case["other"]})
    assert best == [entries[0].text for entries in other]


def test_translate_returns_a_list_and_the_other_methods_iterators():
    translator = load(MODEL)
    texts, stream = translate(translator.translate, LINES), translate(translator.stream, LINES)
    lists, scores = translate(translator.search, LINES), translator.score(LINES, TARGETS)
    assert isinstance(texts, list)
    assert all(isinstance(result, Iterator) for result in (stream, lists, scores))
    assert list(stream) == texts
    assert isinstance(next(lists), list)
    assert len(next(scores)) == 2  # documented as a pair, so callers unpack it


@pytest.fixture(scope="module")
def results(trained):
    translator, evaluation = load(MODEL), nmt.evaluate(OUTPUTS, TARGETS, worst=1)
    return {
        "TrainingResult": trained,
        "Sample": trained.samples[0],
        "Translation": next(translate(translator.search, LINES, attention=True))[0],
        "PairScore": next(translator.score(LINES, TARGETS)),
        "Evaluation": evaluation,
        "MetricResult": evaluation.scores["bleu"],
        "LengthBand": evaluation.by_length[0],
        "WeakSentence": evaluation.worst[0],
    }


@pytest.mark.parametrize(("name", "fields"), SURFACE["tuples"].items())
def test_a_named_tuple_keeps_its_fields(results, name, fields):
    assert isinstance(results[name], tuple)
    assert list(results[name]._fields[: len(fields)]) == fields


@pytest.mark.parametrize(("name", "fields"), SURFACE["dataclasses"].items())
def test_a_dataclass_keeps_its_fields(results, name, fields):
    assert [field.name for field in dataclasses.fields(results[name])][: len(fields)] == fields


def test_results_keep_their_containers(results):
    training, translation, evaluation = (results[key] for key in SURFACE["dataclasses"])
    assert isinstance(training.folder, Path) and isinstance(training.samples, tuple)
    assert translation.attention.shape == (len(translation.pieces), len(translation.source_pieces))
    assert {(type(link), len(link)) for link in translation.alignment} == {(tuple, 2)}
    assert list(evaluation.scores) == ["bleu", "chrf"]
    assert isinstance(evaluation.by_length, list) and isinstance(evaluation.worst, list)


# Errors and exit statuses


@pytest.fixture
def full_disk(monkeypatch):
    def fail(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fail)


@contextmanager
def signalled_while_training(number):
    class Sender(logging.Handler):
        def emit(self, record):
            if record.getMessage().startswith("Step 1,"):
                signal.raise_signal(number)

    logger, sender = logging.getLogger("nmt"), Sender()
    previous = signal.signal(number, lambda *_: None)  # so that a trainer that misses it cannot end pytest
    logger.addHandler(sender)
    try:
        yield
    finally:
        logger.removeHandler(sender)
        signal.signal(number, previous)


@pytest.mark.parametrize(
    "call",
    [
        lambda: nmt.train("missing.yaml"),
        lambda: nmt.evaluate(OUTPUTS, TARGETS[:1]),
        lambda: load("missing"),
        lambda: translate(load(MODEL).translate, LINES, beam=0),
        lambda: translate(load(MODEL).translate, LINES, no_such_option=1),
    ],
    ids=["train", "evaluate", "load", "option_value", "option_name"],
)
def test_bad_input_raises_a_value_error(call):
    with pytest.raises(ValueError):
        call()


def test_a_failed_run_raises_a_runtime_error_and_exits_with_1(recipe, full_disk):
    with pytest.raises(RuntimeError) as caught:
        nmt.train(recipe)
    assert not isinstance(caught.value, ValueError)
    outcome = run("train", recipe)
    assert outcome.status == 1
    assert outcome.err.splitlines()[-1].startswith("error: ")


def test_a_stopped_run_raises_neither_kind_of_error(recipe):
    with signalled_while_training(signal.SIGTERM), pytest.raises(Exception) as caught:
        nmt.train(recipe)
    assert caught.value.signal_number == signal.SIGTERM
    assert not isinstance(caught.value, ValueError | RuntimeError)


@pytest.mark.parametrize("name", [name for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)])
def test_a_stopped_run_exits_with_128_plus_the_signal(recipe, name):
    number = getattr(signal, name)
    with signalled_while_training(number):
        assert run("train", recipe).status == 128 + number
    assert list(Path("runs/tiny/checkpoints").iterdir())


@pytest.mark.parametrize(
    "words",
    [
        ["no-such-command"],
        ["train"],
        ["train", "demo", "--set", "no.such_key=1"],
        ["train", "demo", "--dry"],  # an abbreviation would break with the next flag
        translate_command("missing"),
        translate_command(MODEL, "-i", "missing"),
        translate_command(MODEL, "-i", SOURCES, "--format", "no-such-format"),
        ["score", MODEL, "--src", SOURCES],
        ["eval", "--hyp", REFERENCES],
        ["eval", "--hyp", REFERENCES, "--ref", REFERENCES, "--metrics", "no-such-metric"],
        ["report", "missing"],
        ["inspect", "missing"],
        ["recipes", "missing"],
    ],
    ids=lambda words: words[0],
)
def test_a_mistake_exits_with_2(words):
    status, out, err = run(*words)
    assert (status, out) == (2, "")
    assert err.splitlines()[-1].startswith("error: ")


def process(*words, stdout=subprocess.PIPE):
    environment = os.environ | {"PYTHONPATH": str(Path(nmt.__file__).parent.parent)}
    return subprocess.run([sys.executable, "-m", "nmt", *words], stdout=stdout, env=environment, text=True)


def test_a_process_prints_the_version_and_exits_with_0():
    done = process("--version")
    assert (done.returncode, done.stdout) == (0, f"nmt {nmt.__version__}\n")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGPIPE")
def test_a_process_whose_reader_has_gone_exits_with_141():
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        assert process("recipes", stdout=pipe).returncode == 141


# Flags


def flags_in(help_text):
    """Each flag's number of values. From Python 3.13 on, only a flag's last spelling shows them."""
    found = {}
    for entry in re.findall(r"^  (-\S+(?: \S+)*)", help_text, re.MULTILINE):
        spellings = [spelling.split() for spelling in re.split(r", (?=-)", entry)]
        values = spellings[-1][1:]
        found |= {words[0]: "+" if "...]" in values else len(values) for words in spellings}
    return found


@pytest.mark.parametrize(("command", "flags"), SURFACE["flags"].items(), ids=list(SURFACE["flags"]))
def test_a_command_keeps_its_flags(command, flags):
    assert re.search(rf"^ +{command} ", output("--help"), re.MULTILINE)
    found = flags_in(output(command, "--help"))
    assert {flag: found.get(flag) for flag in flags} == flags


def as_flags(options):
    for name, value in options.items():
        if isinstance(value, dict):
            value = write_lines(Path("terms.tsv"), map("\t".join, value.items()))
        yield "--" + name.replace("_", "-")
        if value is not True:
            yield value


@pytest.mark.parametrize(
    "name", [k for k, case in SURFACE["search_options"].items() if case.get("flag", True)]
)
def test_a_search_flag_does_what_its_option_does(name):
    """Each case leaves the other flags out, so together they pin the flags' defaults too."""
    model, under, case = option_case(name)
    options, source = under | {name: case["other"]}, write_lines(Path("lines"), LINES)
    rows = json_lines(
        output(*translate_command(model, "-i", source, "--format", "jsonl", *as_flags(options)))
    )
    printed = [entry for row in rows for entry in row["translations"]]
    returned = [entry for entries in translate(load(model).search, LINES, **options) for entry in entries]
    assert [entry["text"] for entry in printed] == [entry.text for entry in returned]
    assert [entry["score"] for entry in printed] == pytest.approx([e.score for e in returned], abs=1e-4)


def test_translate_reads_and_writes_utf8_text_on_the_standard_streams_by_default(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO("\n".join(LINES).encode())))
    texts = translate(load(MODEL).translate, LINES)
    assert output(*translate_command(MODEL)).splitlines() == texts

    Path("latin").write_bytes("\n".join(LINES).encode("latin-1"))
    flags = ["-i", "latin", "-o", "out", "--format", "text", "--plot-attention", "plots"]
    assert run(*translate_command(MODEL, *flags)).status == 2
    assert output(*translate_command(MODEL, MODEL, *flags, "--encoding", "latin-1")) == ""
    assert Path("out").read_text(encoding="utf-8").splitlines() == texts
    assert Path("plots/000001.svg").is_file()


def test_score_prints_totals_unless_asked_for_means():
    files = ["--src", write_lines(Path("src"), LINES), "--tgt", write_lines(Path("tgt"), TARGETS)]
    scores = list(load(MODEL).score(LINES, TARGETS))
    totals = output("score", MODEL, *files, "--device", "cpu")
    output("score", MODEL, MODEL, *files, "--device", "cpu", "--per-piece", "-o", "means")
    assert list(map(float, totals.split())) == pytest.approx([total for total, _ in scores], abs=1e-3)
    means = [total / tokens for total, tokens in scores]
    assert list(map(float, Path("means").read_text().split())) == pytest.approx(means, abs=1e-3)


def test_eval_keeps_its_defaults():
    (row,) = json_lines(output("eval", "--hyp", REFERENCES, "--ref", REFERENCES, "--json"))
    assert_in_order(row, ["bleu", "chrf"])
    assert not row.keys() & {"system", "chrf++", "ter", "by_length", "worst"}
    assert not row["bleu"].keys() & {"mean", "ci", "p_value"}
    assert row["bleu"]["signature"].startswith("nrefs:1|case:mixed|eff:no|tok:13a|smooth:exp|")
    assert output("eval", "--hyp", REFERENCES, "--ref", REFERENCES).split()[:2] == ["BLEU", "100.00"]


def test_eval_of_a_model_gives_its_validation_score():
    files = ["--src", SOURCES, "--ref", REFERENCES]
    (row,) = json_lines(output("eval", "--model", MODEL, *files, "--device", "cpu", "--json"))
    assert row["bleu"]["score"] == pytest.approx(read_json(MODEL / "best/model.json")["valid_bleu"])


def test_report_takes_several_runs_and_writes_report_html():
    assert output("report", GRU / "run", RNN / "run") == ""
    page = Path("report.html").read_text(encoding="utf-8")
    assert "gru" in page and "rnn" in page


def test_inspect_draws_a_graph():
    assert output("inspect", MODEL, "--dot").startswith("digraph")


# Recipes and settings


def dry_run(*words):
    return yaml.safe_load(output("train", *words, "--dry-run"))


def test_the_built_in_recipes_keep_their_names():
    assert_in_order([line.split()[0] for line in output("recipes").splitlines()], SURFACE["recipes"])
    assert all("description" in yaml.safe_load(output("recipes", name)) for name in SURFACE["recipes"])


def test_every_setting_keeps_its_default():
    text = write_lines(Path("pairs.tsv").resolve(), map("\t".join, zip(LINES, TARGETS, strict=True)))
    # A recipe that holds nothing but data gets settings that are chosen for it.
    found = dry_run(write_lines(Path("least.yaml"), ["seed: 1", "data: {train: pairs.tsv}"]))
    assert_holds(found, SURFACE["settings"], leaf=lambda value: "FILE" if value == str(text) else value)


@pytest.mark.parametrize("turn", range(3))
def test_every_setting_keeps_its_choices(recipe, turn):
    chosen = {key: values[turn % len(values)] for key, values in SURFACE["setting_choices"].items()}
    found = dry_run(recipe, *(f"--set={key}={value}" for key, value in chosen.items()))
    assert {key: found[key.split(".")[0]][key.split(".")[1]] for key in chosen} == chosen


def test_the_flags_of_train_keep_their_settings(recipe):
    table, pair = str(GRU / "test.tsv"), [str(SOURCES), str(REFERENCES)]
    files = ["--train", table, "--train", table, "--valid", *pair, "--init", MODEL]
    rest = "--langs de en --columns 1 2 --encoding latin-1 --steps 7 --epochs 8 --max-time 2m --seed 9"
    found = dry_run(recipe, *files, *rest.split(), "--device", "auto")
    data, training = found["data"], found["training"]
    assert [corpus["files"] for corpus in (*data["train"], data["valid"])] == [[table], [table], pair]
    assert (data["langs"], data["columns"], data["encoding"]) == (["de", "en"], [1, 2], "latin-1")
    assert [training[key] for key in ("steps", "epochs", "max_time", "init")] == [7, 8, 120, str(MODEL)]
    assert (found["seed"], found["device"]) == (9, "auto")


# JSON


def test_translate_keeps_its_json_fields():
    rows = json_lines(output(*translate_command(MODEL, "-i", SOURCES, "--format", "jsonl")))
    assert_fields(rows, [SURFACE["json"]["translate"]])
    assert rows[0]["line"] == 1


def test_eval_keeps_its_json_fields():
    outputs, targets = write_lines(Path("outputs"), OUTPUTS), write_lines(Path("targets"), TARGETS)
    files = ["--hyp", targets, "--hyp", outputs, "--ref", targets, "--src", write_lines(Path("src"), LINES)]
    rest = "--metrics bleu chrf chrf++ ter --by-length --worst 1 --json"
    _, second = json_lines(output("eval", *files, *rest.split()))
    assert_fields(second, SURFACE["json"]["eval"])


@pytest.mark.parametrize("kind", SURFACE["json"]["metrics.jsonl"])
def test_a_metrics_row_keeps_its_fields(trained, kind):
    rows = [row for row in metrics(trained.folder) if row["kind"] == kind]
    assert_fields(rows, [SURFACE["json"]["metrics.jsonl"][kind]])


@pytest.mark.parametrize("name", ["data/summary.json", "best/model.json"])
def test_a_file_of_a_new_run_keeps_its_fields(trained, name):
    assert_fields(read_json(trained.folder / name), SURFACE["json"][name])
