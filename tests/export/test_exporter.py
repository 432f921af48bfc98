"""The command: its check, its folder and its page."""

import errno
import shutil
import sys

import numpy as np
import pytest
import torch
from markdown_it import MarkdownIt

from nmt.data.summary import DataSummary
from nmt.export import exporter, int8
from nmt.export.check import Difference
from nmt.export.exporter import export_page
from nmt.model.cells.base import Cell
from nmt.model.encoder import Encoder
from nmt.reporting.description import describe
from nmt.storage.model_folder import StoredModel, load_model
from nmt.text.lines import escaped
from tests.model.helpers import save_model
from tests.search.helpers import random_model
from tests.support import FIXTURES, run

FILES = ["README.md", "decoder.onnx", "encoder.onnx", "model.json", "nmt_pipeline", "profile.json"]
FILES += ["requirements.txt", "settings.json", "subwords.model", "translate.py"]


@pytest.fixture(scope="module")
def graphs(tagged):
    return exporter.trace_graphs(load_model(tagged.parent / "model").network)


@pytest.fixture
def export(tagged, graphs, tmp_path, monkeypatch):
    """Runs the command in an empty folder, with a trace that was made once."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(exporter, "trace_graphs", lambda network: graphs)
    return lambda *flags, to="out": run("export", tagged.parent / "model", "-o", to, *flags)


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def assert_failed(outcome, place, message, status=1):
    assert (outcome.status, outcome.out, names(place)) == (status, "", [])
    assert message in outcome.err and outcome.err.count("\n") == 1


def test_the_folder_holds_its_files_and_nothing_else(export, tmp_path):
    outcome = export("--int8", to="new/out")
    assert outcome.status == 0 and outcome.err.startswith("Wrote new/out (") and outcome.err.count("\n") == 1
    assert (names(tmp_path / "new"), names(tmp_path / "new/out")) == (["out"], FILES)
    assert b"MatMulInteger" in (tmp_path / "new/out/decoder.onnx").read_bytes()


@pytest.mark.parametrize("weight", ["encoder.layers.0.cell.gate_norm.bias", "decoder.attention.vector"])
def test_the_check_fails_if_one_weight_is_a_little_off(export, tmp_path, monkeypatch, weight):
    trace = exporter.trace_graphs

    def trace_then_move(network):
        network.weights()[weight].view(-1)[-1] += 0.1
        return trace(network)

    monkeypatch.setattr(exporter, "trace_graphs", trace_then_move)
    assert_failed(export("--int8"), tmp_path, "its probabilities differ by")


def test_the_check_fails_if_quantising_goes_wrong(export, tmp_path, monkeypatch):
    sound = int8.quantise_columns
    monkeypatch.setattr(int8, "quantise_columns", lambda matrix: sound(np.roll(matrix, 1, 1)))
    assert_failed(export("--int8"), tmp_path, "its probabilities differ by")


@pytest.mark.parametrize(
    ("sound", "faulty", "message"),
    [
        ("self._state[parents]", "self._state[parents][::-1]", "gives other translations"),
        ('"encoder.onnx"', '"decoder.onnx"', "does not run"),
    ],
)
def test_the_check_fails_if_the_script_is_wrong(
    export, tmp_path, tmp_path_factory, monkeypatch, sound, faulty, message
):
    package = shutil.copytree(exporter.PACKAGE, tmp_path_factory.mktemp("edited") / "nmt")
    runtime = package / "export" / "runtime.py"
    runtime.write_bytes(runtime.read_bytes().replace(sound.encode(), faulty.encode()))
    monkeypatch.setattr(exporter, "PACKAGE", package)
    assert_failed(export(), tmp_path, message)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("owner", "method", "edit", "message"),
    [
        (Encoder, "forward", lambda x: x / len(x), "its probabilities differ by"),  # a trace fixes the length
        (Cell, "scan", lambda x: x.flip(0), "its probabilities differ by"),  # the export has its own loop
        (Encoder, "forward", torch.special.i0e, "the model's code cannot be exported"),
    ],
)
def test_an_edit_to_the_model_that_a_trace_cannot_follow_is_reported(
    tagged, tmp_path, monkeypatch, owner, method, edit, message
):
    plain = getattr(owner, method)
    monkeypatch.setattr(owner, method, lambda self, x, *rest: plain(self, edit(x), *rest))
    assert_failed(run("export", tagged.parent / "model", "-o", tmp_path / "out"), tmp_path, message)


@pytest.mark.parametrize(
    ("stop", "status"), [(KeyboardInterrupt, 130), (OSError(errno.ENOSPC, "No space"), 1)]
)
def test_the_folder_is_not_there_until_it_is_whole(export, tmp_path, monkeypatch, stop, status):
    def last_step(*_):
        assert not (tmp_path / "out").exists()
        raise stop

    monkeypatch.setattr(exporter, "export_page", last_step)
    assert (export().status, names(tmp_path)) == (status, [])


def test_nothing_of_the_users_is_overwritten(export, tagged, tmp_path, monkeypatch):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/.notes").write_text("mine")
    (tmp_path / "link").symlink_to("mine")
    (tmp_path / "dangling").symlink_to("nowhere")
    for taken in (
        "mine",
        "link",
        "dangling",
        "mine/.notes",
        "mine/.notes/out",
        "gone/../mine",
        tagged,
        tagged.parent,
    ):
        outcome = export(to=taken)
        assert outcome.status == 2 and outcome.err.count("\n") == 1, taken
    assert (names(tmp_path), names(tagged)) == (["dangling", "link", "mine"], FILES)

    def someone_else_writes(*_):
        shutil.copytree("mine", "out")
        return ""

    monkeypatch.setattr(exporter, "export_page", someone_else_writes)
    assert export().status == 2 and names(tmp_path) == ["dangling", "link", "mine", "out"]
    assert (tmp_path / "mine/.notes").read_text() == (tmp_path / "out/.notes").read_text() == "mine"


def test_an_empty_folder_is_filled_unless_it_is_the_current_one(export, tmp_path):
    assert_failed(export(to="."), tmp_path, "name a new folder inside it", 2)
    (tmp_path / "private").mkdir(0o700)
    (tmp_path / "link").symlink_to("private")
    assert export(to="link").status == 0 and names(tmp_path / "link") == FILES
    assert (tmp_path / "link").is_symlink() and (tmp_path / "private").stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("module", ["onnx", "onnxruntime"])
def test_a_missing_extra_is_named(export, tmp_path, monkeypatch, module):
    monkeypatch.setitem(sys.modules, module, None)
    assert_failed(export(), tmp_path, 'pip install "nmt[export]"', 2)


def test_a_model_that_is_too_large_or_has_diverged_is_refused(
    export, tmp_path, tmp_path_factory, monkeypatch
):
    model, folder = random_model(), tmp_path_factory.mktemp("diverged")
    model.network.weights()["decoder.norm.gain"][0] = torch.nan
    save_model(model, folder)
    assert_failed(run("export", folder, "-o", "out"), tmp_path, "its weights have diverged", 2)
    monkeypatch.setattr(exporter, "MAX_WEIGHTS", 1000)
    assert_failed(export(), tmp_path, "the limit is 1,000 weights", 2)


def page_of(folder):
    model = StoredModel(folder)
    return export_page(model, describe(model), False, Difference(0, 0))


def test_the_page_says_what_a_run_was_trained_on_without_its_paths(tagged):
    page = page_of(FIXTURES / "ae1d982/augmented/run")
    assert "- `train.de + train.en`: 206 pairs\n" in page and "/fixture" not in page
    assert "validation BLEU 3.74" in page and "| `next_state` | float32 | (R, W) |" in page
    assert "names and sizes are unknown" in (tagged / "README.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "text", ["<script>x</script>", "`` ` [a](b) | *c* `", "a\n\n# b\r\r<img src=x>\n```", "{{ 1 + 1 }} &lt; "]
)
def test_users_text_stays_text_on_the_page(tmp_path, text):
    def parsed(text):
        folder = shutil.copytree(FIXTURES / "ae1d982/augmented/run", tmp_path / "run", dirs_exist_ok=True)
        model = random_model(tags=(text,))
        model.card = model.card.model_copy(
            update={"langs": (text, text), "tokenize": text, "valid_bleu": 1.0}
        )
        save_model(model, folder / "best")
        summary = DataSummary.model_validate_json((folder / "data/summary.json").read_bytes())
        summary.corpora[0].name = summary.corpora[0].tag = text
        (folder / "data/summary.json").write_text(summary.model_dump_json())
        blocks = MarkdownIt().enable("table").parse(page_of(folder))
        return [token for block in blocks for token in (block, *(block.children or ()))]

    tokens = parsed(text)
    assert [token.type for token in tokens] == [token.type for token in parsed("plain")]
    spans = [token.content for token in tokens if token.type == "code_inline"]
    assert spans.count(escaped(text)) >= 4
