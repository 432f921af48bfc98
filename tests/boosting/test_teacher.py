"""A run of a few updates is the teacher, and the grammar says what it writes."""

import shutil
import signal
import sys

import pytest

import nmt
from nmt.boosting import synthetic
from nmt.boosting.booster import Request, boost
from nmt.boosting.plan import SOURCE, TARGET
from nmt.boosting.teacher import open_teacher
from nmt.cli.main import main
from nmt.translate.translator import Translator
from tests.boosting.helpers import PAIRS, TRAIN, UNSEEN, VALID, boost_command, record_of, write_sides
from tests.boosting.test_booster import trained_on
from tests.reporting.helpers import verdict
from tests.training.helpers import contents, signal_after

OTHER_SIDE = dict(PAIRS) | {target: source for source, target in PAIRS}


@pytest.fixture(scope="module")
def teachers(run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("teachers")
    files = write_sides(folder / "pairs", TRAIN)
    tagged = [
        {"files": files, "tag": "<2xh>"},
        {"files": write_sides(folder / "more", UNSEEN), "tag": "<2de>"},
    ]
    for name, data in {
        "en-de": {"train": files},
        "de-en": {"train": files[::-1]},
        "tagged": {"train": tagged, "valid": {"files": write_sides(folder / "valid", VALID), "tag": "<2de>"}},
    }.items():
        nmt.train(run.parent / "recipe.yaml", out=folder / name, settings={"data": data, "seed": 2})
    return folder


@pytest.fixture
def asked(teachers, monkeypatch):
    """The lines that a teacher has translated."""
    lines, load = [], Translator.load

    class Scripted:
        def translate(self, block, **_):
            lines.extend(block)
            return [f"{OTHER_SIDE[line]}!" for line in block]

    monkeypatch.setattr(
        Translator, "load", lambda path, **k: Scripted() if path.parent == teachers else load(path, **k)
    )
    return lines


def test_a_better_teacher_translates_the_sources_and_is_a_row_of_the_table(
    run, teachers, asked, tmp_path, capsys
):
    flags = ["--teacher", teachers / "en-de", "--mono-source", run.parent / "mono.en"]
    assert main(boost_command(run, tmp_path, *flags, "--student", run.parent / "student.yaml")) == 0
    out, log = capsys.readouterr()
    for stage in ("forward-1", "student-1"):
        assert [sorted(pairs) for _, pairs in trained_on(tmp_path / stage)[1:]] == [
            sorted((source, f"{target}!") for source, target in pairs) for pairs in (TRAIN, UNSEEN[:20])
        ]
    assert asked[: len(VALID)] == [source for source, _ in VALID] and len(asked) == len(set(asked))
    assert "  teacher: up to 140 lines, about " in log
    score = nmt.evaluate([f"{target}!" for _, target in VALID], [target for _, target in VALID]).scores[
        "bleu"
    ]
    assert out.splitlines()[2].split()[:2] == ["teacher", "en-de"] and f" {score.score:.2f} ± " in out
    assert "from the teacher. The teacher, en-de (licence: not stated), translated en to de." in out
    assert str(teachers) not in (tmp_path / "boost.json").read_text()


def test_a_teacher_of_the_other_way_back_translates_and_is_never_the_model(run, teachers, asked, tmp_path):
    record = boost(Request(run, tmp_path, ((), [run.parent / "mono.de"]), teacher=str(teachers / "de-en")))
    ((tag, pairs),) = trained_on(tmp_path / "forward-1")[1:]
    assert (tag, sorted(pairs)) == (
        "<bt>",
        sorted((f"{source}!", target) for source, target in UNSEEN[20:50]),
    )
    assert [each.langs for each in record.teacher.results] == [("de", "en")] and record.model != "teacher"


def test_a_stopped_boost_goes_on_with_the_same_teacher_alone(
    run, teachers, asked, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(synthetic, "BLOCK_LINES", 50)
    command = boost_command(run, "out", "--mono-source", run.parent / "mono.en")
    with monkeypatch.context() as patch:
        signal_after(patch, 2)
        assert main([*command, "--teacher", str(teachers / "en-de")]) == 128 + signal.SIGTERM
    assert verdict("out")[1][-2:] == ["--teacher", "en-de"]
    before, speed = contents(tmp_path / "out"), record_of(tmp_path / "out")["teacher"]["seconds_a_line"]
    for flags in ([], ["--teacher", str(teachers / "tagged")]):
        assert main([*command, *flags]) == 2
        assert "was begun with the --teacher en-de" in capsys.readouterr().err
    assert contents(tmp_path / "out") == before
    assert main([*command, "--teacher", str(shutil.copytree(teachers / "en-de", teachers / "moved"))]) == 0
    assert len(asked) == len(set(asked))
    assert record_of(tmp_path / "out")["teacher"]["seconds_a_line"] == speed > 0


def test_a_teacher_cannot_join_a_folder_that_began_without_one(run, teachers, tmp_path, capsys):
    command = boost_command(run, tmp_path, "--rounds", 0, "--student", run.parent / "student.yaml")
    assert main(command) == 0 and main([*command, "--teacher", str(teachers / "en-de")]) == 2
    assert "was begun with no --teacher" in capsys.readouterr().err


def test_a_teacher_of_several_languages_gets_the_tag_of_the_runs(original, teachers):
    engines = open_teacher(str(teachers / "tagged"), original, True, "cpu").engines
    assert engines[SOURCE].options["tag"] == "<2de>" and TARGET not in engines


def test_a_run_without_languages_is_told_to_name_them(original, teachers, monkeypatch):
    monkeypatch.setattr(
        original.model, "card", original.model.card.model_copy(update={"langs": ("src", "tgt")})
    )
    with pytest.raises(nmt.UsageError, match="src names no language; train the run with --langs"):
        open_teacher(str(teachers / "en-de"), original, False, "cpu")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("{teachers}/de-en", "does not translate en to de: it translates de to en"),
        ("{teachers}", "is no model"),
        ("{teachers}/pairs.en", "is a file"),
        ("", "--teacher is empty"),
        ("some/name", 'pip install "nmt[teachers]"'),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(
    run, teachers, tmp_path, monkeypatch, capsys, name, message
):
    monkeypatch.setitem(sys.modules, "transformers", None)
    assert main(boost_command(run, tmp_path / "out", "--teacher", name.format(teachers=teachers))) == 2
    assert message in capsys.readouterr().err and not any(tmp_path.iterdir())
