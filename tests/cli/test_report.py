import json
import shutil

import pytest

from nmt.cli.main import main
from nmt.training.validation import Validator
from tests.reporting.helpers import AWKWARD_NAME, PAIRS, SCRIPT, Page, section, train_two_runs


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    return train_two_runs(tmp_path_factory.mktemp("runs"))


@pytest.fixture
def run(runs, tmp_path):
    """A copy that a test may change."""
    return shutil.copytree(runs[0], tmp_path / "run")


@pytest.fixture
def report(tmp_path):
    def write(*folders, flags=("--sentences",)):
        assert main(["report", *map(str, folders), *flags, "-o", str(tmp_path / "page.html")]) == 0
        return (tmp_path / "page.html").read_text(encoding="utf-8")

    return write


def test_the_page_stands_alone_and_keeps_users_text_as_text(runs, report):
    page = Page(report(*runs))
    assert not {"script", "img", "link", "iframe"} & set(page.tags)
    assert all(value.startswith("#") for name, value in page.attributes if name in ("href", "src"))
    assert {text for pair in PAIRS for text in pair} <= set(page.texts)
    assert AWKWARD_NAME in page.texts


def test_the_page_has_no_folder_and_unless_asked_no_sentence(runs, report):
    html = report(*runs, flags=())
    assert runs[0].parent.name not in html and "pairs.zh" in html
    assert not any(text in html for text in (*PAIRS[0], PAIRS[1][1]))


def test_every_chart_has_a_line_for_every_run_and_each_run_has_heat_maps(runs, report):
    html = report(*runs)
    curves = Page(section(html, "curves")).tags
    assert (curves.count("svg"), curves.count("polyline")) == (6 * 3, 6 * 3 * 2)
    assert Page(section(html, "attention")).tags.count("svg") == 2 * len(PAIRS)


def test_only_the_settings_that_differ_are_set_side_by_side(runs, report):
    differing, _, shared = section(report(*runs), "settings").partition("<details>")
    assert Page(differing).texts[4:] == ["description", SCRIPT, "model.dropout", "0.3", "0.25"]
    assert "model.width" in Page(shared).texts and "model.dropout" not in Page(shared).texts


def test_folders_of_one_name_are_numbered_and_a_folder_named_twice_is_shown_once(runs, run, tmp_path, report):
    other = shutil.copytree(runs[1], tmp_path / "client-falkenried/run")
    html = report(run, other, other / "../run", flags=())
    for name in ("verdict", "runs", "curves", "settings"):
        assert {text for text in Page(section(html, name)).texts if "#" in text and ":" not in text} == {
            "run #1",
            "run #2",
        }
    assert "falkenried" not in html


def test_the_overview_shows_the_best_validation_not_the_last(run, report):
    with (run / "metrics.jsonl").open("a") as metrics:
        for step, bleu, best in [(1200, 31.256, True), (2400, 29.0, False)]:
            row = {"kind": "valid", "step": step, "epoch": 7.5, "seconds": 3725, "bleu": bleu, "best": best}
            print(json.dumps(row | {"loss": None}), file=metrics)
    texts = Page(section(report(run), "runs")).texts
    assert {"2,400", "7.5", "1:02:05", "31.26", "at 1,200"} <= set(texts)


def test_runs_on_the_same_data_share_its_summary(runs, report):
    texts = Page(section(report(*runs), "data")).texts
    assert texts.count("training pairs") == 1
    assert texts[texts.index("training pairs") + 1] == str(len(PAIRS))


def test_a_run_can_be_reported_while_it_trains(runs, tmp_path, report, monkeypatch):
    pages, validate = [], Validator.validate

    def report_then_validate(self, pairs):
        pages.append(report(tmp_path / "live"))
        return validate(self, pairs)

    monkeypatch.setattr(Validator, "validate", report_then_validate)
    assert main(["train", str(runs[0].with_name("recipe.yaml")), "--out", str(tmp_path / "live")]) == 0
    early, late = pages
    assert "polyline" in Page(early).tags and PAIRS[0][0] not in early
    assert PAIRS[0][0] in late


def test_a_row_that_is_half_written_is_left_out(run, report):
    whole = section(report(run), "curves")
    with (run / "metrics.jsonl").open("ab") as metrics:
        metrics.write('{"kind": "valid", "step": 9, "samples": [{"source": "语'.encode()[:-1])
    assert section(report(run), "curves") == whole


def test_a_run_that_has_only_its_settings_gets_a_page(run, report):
    (run / "metrics.jsonl").unlink()
    for name in ("data", "best"):
        shutil.rmtree(run / name)
    texts = Page(report(run)).texts
    assert "Nothing logged yet" in texts and "model.width" in texts


def test_a_damaged_model_costs_only_the_heat_maps(run, report, capsys):
    (run / "best" / "model.safetensors").write_bytes(b"")
    html = report(run)
    assert "polyline" in Page(html).tags and "could not be opened" in section(html, "attention")
    assert "warning: no heat maps" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["missing"], "missing: no such run folder"),
        (["run/best"], "no run folder"),
        (["run", "damaged"], "metrics.jsonl, line 2 is damaged: step"),
        (["run", "-o", "nowhere/page.html"], "there is no folder nowhere"),
        (["run", "-o", "damaged"], "it is a folder"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_the_old_page(run, tmp_path, monkeypatch, capsys, words, cause):
    monkeypatch.chdir(tmp_path)
    damaged = shutil.copytree(run, tmp_path / "damaged")
    (damaged / "metrics.jsonl").write_text('{"kind": "train", "step": 1}\n{"kind": "train"}\n')
    (tmp_path / "report.html").write_text("old")
    capsys.readouterr()
    assert main(["report", *words]) == 2
    error = capsys.readouterr().err
    assert error.count("\n") == 1 and cause in error
    assert (tmp_path / "report.html").read_text() == "old"
