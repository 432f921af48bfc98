"""`--related`: the trial, and the run that has a related corpus."""

import shutil

import pytest

from nmt.config.schema import DataConfig
from nmt.data.survey import survey
from nmt.storage.card import read_card
from nmt.storage.model_folder import StoredModel
from nmt.training import related
from nmt.training.update import Updater
from tests.support import output, read_json, run, write_lines
from tests.training.helpers import (
    assert_same_run,
    contents,
    signal_after,
    write_pairs,
    write_third_language,
)


@pytest.fixture
def french(tiny):
    return write_third_language(tiny.folder / "other", 200)


def let_win(monkeypatch, name):
    monkeypatch.setattr(related, "_score", lambda result: float(result.folder.name == name))


def test_a_related_corpus_is_turned_thinned_and_never_validated_on(tmp_path):
    own, other = write_pairs(tmp_path / "a", 100, 1), write_third_language(tmp_path / "b", 600)
    data = DataConfig(
        train=[{"files": own}], related=[{"files": other[::-1]}], langs=("de", "en"), clean=False
    )
    found, plain = survey(data, 1), survey(data.model_copy(update={"related": []}), 1)
    assert found.findings.valid == plain.findings.valid and found.pairs == plain.pairs
    assert [each.weight for each in found.corpora.train] == [1, 0.25] and not found.corpora.directions
    sources = {source for block in found.training_blocks(1, "") for source, _ in block}
    assert "eins zwei" in sources and sources.isdisjoint(each.source for each in found.findings.valid)


def test_a_related_corpus_cannot_give_away_the_validation_targets(tmp_path):
    own = write_pairs(tmp_path / "a", 100, 1)
    valid = [
        str(write_lines(tmp_path / name, [line])) for name, line in (("v.de", "elf"), ("v.en", "eleven"))
    ]
    other = [
        write_lines(tmp_path / "b.fr", ["onze", "douze"]),
        write_lines(tmp_path / "b.en", ["eleven", "twelve"]),
    ]
    data = DataConfig(train=[{"files": own}], related=[{"files": [*map(str, other)]}], valid={"files": valid})
    assert list(survey(data, 1).training_blocks(1, "")) == [[("douze", "twelve")]]


def test_the_run_ends_on_its_own_pairs_and_shows_nothing_of_the_others(tiny, french, monkeypatch):
    let_win(monkeypatch, related.WITH)
    update, first_pieces = Updater.update, []

    def noting(self, batches, rate):
        first_pieces.append({*batches[0].source[0].tolist()})
        update(self, batches, rate)

    monkeypatch.setattr(Updater, "update", noting)
    assert tiny.train("--related", *french) == 0
    model = StoredModel(tiny.run)
    tag = len(model.vocabulary.source) - 1
    assert any(tag in each for each in first_pieces[:7]) and not any(
        tag in each for each in first_pieces[7:10]
    )
    assert model.directions() == [("de", "en", None)] and "trois" not in model.word_table().target_words
    assert (tiny.run / related.WITHOUT / "best").is_dir() and not (tiny.run / related.WITH).exists()


def test_long_related_sentences_do_not_keep_the_users_from_being_split(tiny, monkeypatch):
    let_win(monkeypatch, related.WITH)
    long = [
        write_lines(tiny.folder / name, [f"{word} " * 40 + str(n) for n in range(9)])
        for name, word in (("b.de", "eins"), ("b.fr", "un"))
    ]
    assert tiny.train("--related", *long, "data.clean=false") == 0
    assert (
        read_card(tiny.run).longest < 40 <= read_json(tiny.run / "data/summary.json")["corpora"][1]["longest"]
    )


def test_where_it_does_not_help_the_run_is_the_plain_one(tiny, french, unbroken, monkeypatch):
    let_win(monkeypatch, related.WITHOUT)
    outcome = run(*tiny.command("--related", *french))
    assert "0.00 with the related corpora and 1.00 without, so they are left out" in outcome.err
    assert_same_run(tiny.run, unbroken)
    before = contents(tiny.run)
    assert tiny.train("--related", *french) == tiny.train() == 0 and contents(tiny.run) == before
    outcome = run(*tiny.command("--related", *write_third_language(tiny.folder / "more", 9)))
    assert outcome.status == 2 and "cannot resume" in outcome.err


def test_the_higher_validation_score_wins(tiny, french):
    assert tiny.train("--related", *french, "training.ranking=false") == 0
    scores = read_json(tiny.run / related.TRIAL_NAME)["scores"]
    (loser,) = (name for name in scores if (tiny.run / name).is_dir())
    assert read_card(tiny.run / loser).valid_bleu == scores[loser] <= read_card(tiny.run).valid_bleu
    assert read_card(tiny.run).valid_bleu == max(scores.values())


@pytest.mark.parametrize("step", [3, 7, 8, 14])
def test_a_stopped_trial_resumes_to_the_bit(tiny, french, monkeypatch, step):
    let_win(monkeypatch, related.WITH)
    assert tiny.train("--related", *french, out=tiny.folder / "whole") == 0
    signal_after(monkeypatch, step)
    assert tiny.train("--related", *french) == 143
    assert "the same command goes on" in run("train", "--out", tiny.run).err
    assert tiny.train("--related", *french) == 0
    assert_same_run(tiny.run, tiny.folder / "whole")


def test_a_kill_while_the_winner_moves_loses_nothing(tiny, french, monkeypatch):
    let_win(monkeypatch, related.WITH)
    assert tiny.train("--related", *french) == 0
    before = contents(tiny.run)
    (tiny.run / related.WITH).mkdir()
    for name in ("data", "metrics.jsonl", "train.log"):
        shutil.move(tiny.run / name, tiny.run / related.WITH)
    output("train", "--out", tiny.run, "--device", "cpu")
    assert contents(tiny.run) == before


def test_a_bad_related_file_is_refused_before_any_training(tiny):
    outcome = run(*tiny.command("--related", tiny.folder / "missing.tsv"))
    assert outcome.status == 2 and "missing.tsv: no such file" in outcome.err and not tiny.run.exists()
