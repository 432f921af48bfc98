"""Each command that a verdict gives is run as it stands, in the folder that it names."""

import itertools
import json
import math
import shutil
import signal

import pytest

from nmt.cli.main import command_parser, main
from nmt.reporting.verdict import LoggedRun, shareable
from nmt.training import outcome
from nmt.training.update import Updater
from nmt.training.validation import Validator
from tests.boosting.helpers import PAIRS, UNSEEN, train_run
from tests.reporting.helpers import AWKWARD_NAME, section, text_of, verdict
from tests.support import metrics, output, read_json, write_lines
from tests.training.helpers import Tiny, after_update, script_scores, signal_after, steps_of

STOPPED = 128 + signal.SIGTERM


@pytest.fixture(autouse=True)
def in_the_folder_around_the_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def tiny(tmp_path):
    tiny = Tiny.create(tmp_path)
    tiny.recipe.write_text(tiny.recipe.read_text().replace("steps: 10", "steps: 10, ranking: false"))
    return tiny


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return train_run(tmp_path_factory.mktemp("finished"), valid=PAIRS[-30:])


@pytest.fixture
def scored(finished, tmp_path):
    """Makes a copy of a finished run look as if it had these chrF scores and validation losses."""

    def copy(own, closest=10, losses=(2, 2), test=None, name="run", **summary):
        run = shutil.copytree(finished, tmp_path / name)
        ranking = read_json(run / "ranking.json")
        for system, chrf in {
            "this run": own,
            "closest training pair": closest,
            "copying the source": 5,
        }.items():
            ranking["scores"][system] |= {"chrf": chrf, "bleu": chrf / 2}
        *before, valid, tested = metrics(run)
        rows = [*before, valid, tested | {"chrf": test}]
        rows += [valid | {"step": step, "loss": loss} for step, loss in zip((2, 4), losses, strict=True)]
        summary = read_json(run / "data/summary.json") | summary | ({"test_pairs": 300} if test else {})
        write_lines(run / "metrics.jsonl", [json.dumps(row, ensure_ascii=False) for row in rows])
        write_lines(run / "ranking.json", [json.dumps(ranking)])
        write_lines(run / "data/summary.json", [json.dumps(summary)])
        return run

    return copy


@pytest.mark.parametrize("name", ["runs/news", AWKWARD_NAME, "-v"])
def test_a_stopped_run_is_finished_by_the_command(tiny, monkeypatch, name):
    run = tiny.folder / name
    with monkeypatch.context() as patch:
        signal_after(patch, 3)
        assert tiny.train(out=run) == STOPPED
    text, command = verdict(run)
    assert "was stopped before its end" in text and "Nothing has been scored yet" in text
    assert main(command) == 0
    assert "The run finished after 10 updates" in verdict(run)[0]


def test_a_run_is_still_training_only_while_a_trainer_holds_it(tiny, monkeypatch):
    seen = []
    with monkeypatch.context() as patch:
        after_update(patch, 3, lambda: seen.extend([*verdict("run"), shutil.copytree("run", "killed")]))
        assert tiny.train() == 0
    assert "Still training" in seen[0] and main(seen[1]) == 0
    text, command = verdict("killed")
    assert "did not reach its end" in text and "from the start" in text
    assert main(command) == 0 and steps_of(tiny.folder / "killed", "valid") == [10]


def test_a_run_that_is_stopped_while_it_fits_its_ranking_has_not_finished(tiny, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(outcome, "baselines", lambda *_: signal.raise_signal(signal.SIGTERM))
        assert tiny.train("training.ranking=true") == STOPPED
    text, command = verdict("run")
    assert "Not finished" in text
    assert main(command) == 0 and "The run finished" in verdict("run")[0]


def test_a_run_that_diverged_goes_on_with_a_lower_rate(tiny, monkeypatch):
    with monkeypatch.context() as patch:
        script_scores(patch, 0, losses=[math.nan])
        assert tiny.train() == 1
    text, command = verdict("run")
    assert "The run failed. Its log says: training diverged by step 10" in text
    assert main(command) == 0 and "learning_rate: 0.0067" in (tiny.run / "config.yaml").read_text()


def test_a_run_without_memory_goes_on_with_smaller_batches(tiny, monkeypatch):
    def fail(*_):
        raise MemoryError

    with monkeypatch.context() as patch:
        patch.setattr(Updater, "update", fail)
        assert tiny.train() == 1
    text, command = verdict("run")
    assert "out of memory" in text and main(command) == 0
    assert "batch_tokens: 32\n  accumulation: 2" in (tiny.run / "config.yaml").read_text()


def test_a_fine_tuned_run_that_forgot_is_made_again_with_more_old_text(tiny, monkeypatch):
    assert tiny.train(out=tiny.folder / "parent") == 0
    write_lines(tiny.folder / "new.tsv", ["de\ten", "eins eins eins eins eins eins\tsix ones", "zwei\ttwo"])
    scores = iter([39.7, 31.0, 39.7, 39.5])
    monkeypatch.setattr(Validator, "score", lambda *_: next(scores))
    flags = "--train", "new.tsv", "--valid", "new.tsv", "data.clean=false"
    assert tiny.train("--init", "parent", *flags) == 0
    text, command = verdict("run")
    assert "went from 39.7 to 31.0" in text
    assert main(command) == 0 and "replay: 2.0" in (tiny.folder / "run-2/config.yaml").read_text()
    assert verdict("run-2")[1][0] == "eval"


def test_few_validation_lines_tell_nothing(tiny):
    assert tiny.train() == 0
    text, command = verdict("run")
    assert "only 3 validation lines" in text and "On text like" not in text and command[0] == "eval"


def test_the_demo_is_not_taken_for_a_translator(scored, tmp_path):
    text, command = verdict(scored(100, synthetic=True))
    assert "shows only that training works" in text and "On text like" not in text
    write_lines(tmp_path / "pairs.tsv", map("\t".join, UNSEEN[:100]))
    assert main([*command, "--dry-run"]) == 0


def test_a_good_score_on_held_out_lines_is_said_to_flatter_and_is_to_be_tested(scored, tmp_path):
    text, command = verdict(scored(70, closest=50, valid_held_out=True, losses=(2, 1)))
    assert "It scores 35.0 BLEU" in text and "20.0 points ahead of simply looking up" in text
    assert "need only light correction" in text and "cut from the training text" in text
    for side, name in enumerate(("test.src", "test.ref")):
        write_lines(tmp_path / name, [pair[side] for pair in UNSEEN[:3]])
    assert "closest training pair" in output(*command)


def test_a_test_set_outranks_the_validation_set(scored):
    text, command = verdict(scored(70, test=35))
    assert "On text like the test set, it gives the gist" in text and command[0] == "boost"


def test_a_good_and_tested_model_is_to_be_served(scored):
    name, *words = verdict(scored(70, test=65))[1]
    assert name == "serve" and command_parser(name).parse_args(words).models == ["run"]


def test_a_falling_loss_asks_for_twice_the_updates(scored):
    run = scored(50, losses=(2, 1.9))
    assert main(verdict(run)[1]) == 0 and 8 in steps_of(run, "train")


@pytest.mark.slow
def test_a_weak_model_that_has_stopped_learning_is_to_be_boosted(scored, tmp_path):
    write_lines(tmp_path / "target.txt", [target for _, target in UNSEEN[:10]])
    assert main(verdict(scored(35))[1]) == 0 and (tmp_path / "run-boosted/forward-1/best").is_dir()


def test_a_model_that_a_baseline_beats_is_of_no_use_and_needs_more_pairs(scored, tmp_path):
    text, command = verdict(scored(65, closest=66))
    assert "no better than simply looking up" in text and "of no use yet" in text and "correction" not in text
    write_lines(tmp_path / "more.tsv", map("\t".join, UNSEEN[:40]))
    assert main([*command, "--steps", "1", "--set", "training.ranking=false"]) == 0


def test_a_model_of_words_is_judged_by_its_accuracy(tmp_path):
    words = ["".join(letters) for letters in itertools.product("abcdefg", repeat=3)]
    for name, part in {"train": words[:280], "valid": words[280:310], "test": words[310:]}.items():
        write_lines(tmp_path / f"{name}.tsv", [f"{word}\t{' '.join(word.upper())}" for word in part])
    data = "--train", "train.tsv", "--valid", "valid.tsv", "--test", "test.tsv", "--columns", 1, 2
    output("train", *data, "--out", "run", "--steps", 1, "--device", "cpu", "--set", "model.width=8")
    text, command = verdict("run")
    assert "0.0% of the test lines" in text and "BLEU" not in text and "On text like" not in text
    assert command[:2] == ["train", "--init"]


def test_a_run_without_checkpoints_is_not_told_to_train_on(scored):
    run = scored(35, losses=(2, 1))
    shutil.rmtree(run / "checkpoints")
    assert verdict(run)[1][:3] == ["train", "--init", "run"]


def test_runs_are_ranked_only_on_the_same_validation_text(scored, tiny):
    runs = scored(40, name="low"), scored(50, name="high")
    assert "high scores highest, 5.0 BLEU ahead of low." in verdict(*runs)[0]
    assert tiny.train() == 0
    text = verdict(*runs, tiny.run)[0]
    assert "not all scored on the same text" in text and "scores highest" not in text


@pytest.mark.parametrize(
    ("message", "shared"),
    [
        ("18% of /home/a b/x.de + /home/a b/x.en was dropped", "18% of x.de + x.en was dropped"),
        (r"C:\Users\A B\x.tsv is given twice: those of D:\c d\y.tsv", "x.tsv is given twice: those of y.tsv"),
        (r"what \\host\a b\run has learned", "what run has learned"),
        ("a client/my runs/r.yaml, line 3: it is ignored", "r.yaml, line 3: it is ignored"),
        ("its data is gone (/home/o'a/it's/x.de: no such file)", "its data is gone (x.de: no such file)"),
        ("https://user:word@host/a/x.gz: timed out; trying again", "x.gz: timed out; trying again"),
        (
            """/a/x.tsv begins "it's a/b" and 'a \\'b\\' "c"'; the run's""",
            "x.tsv begins […] and […]; the run's",
        ),
        (
            "/a/x.xlsx, sheet 'Pay' lacks ha; it has Wage, Bonus. That sheet is left out",
            "x.xlsx, sheet […]. That sheet is left out",
        ),
    ],
)
def test_a_message_loses_its_folders_and_what_it_quotes(message, shared):
    assert shareable(message) == shared


def test_warnings_that_differ_in_numbers_are_grouped_and_repeats_are_dropped(tmp_path):
    lines = ["warning: line 4 is long", "Step 5", "warning: line 1,200 is long", "warning: line 4 is long"]
    log = "".join(f"2026-01-02 03:04:05 {line}\r\n" for line in lines) + "a row of the text\n"
    (tmp_path / "train.log").write_bytes(log.encode() + b"\xff")
    assert list(LoggedRun(tmp_path, False).warnings.values()) == [["line 4 is long", "line 1,200 is long"]]


def test_the_page_has_the_logs_warnings_and_their_quotations_only_with_sentences(tmp_path):
    tiny = Tiny.create(tmp_path / "client of falkenried")
    files = [tiny.folder / "train.de", tiny.folder / "train.en"]
    assert tiny.train("--train", *files, "--train", *files, "training.ranking=false") == 0
    with (tiny.run / "train.log").open("a") as log:
        print(f"2026-01-02 03:04:05 warning: {files[0]} has tags, such as '<b>Zorvanek'", file=log)
    shared, private = (output("report", tiny.run, "-o", "-", *flags) for flags in ([], ["--sentences"]))
    assert "train.de + train.en is given twice" in text_of(section(shared, "warnings"))
    assert "Zorvanek" not in shared and "such as '<b>Zorvanek'" in text_of(section(private, "warnings"))
    assert not any(word in shared + private for word in ("client", "falkenried"))
