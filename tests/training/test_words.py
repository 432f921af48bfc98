"""Models of words and characters, from the choice of units to every command that uses one."""

import json
import random
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import nmt
from nmt.config.presets import WORD_PRESETS
from nmt.data.subword_dropout import merge_table
from nmt.data.vocabulary import learn_units
from nmt.storage.card import read_card
from nmt.storage.metrics import MetricsRow
from nmt.text.subwords import Subwords
from nmt.training.validation import Validator
from tests.support import output, run, write_lines
from tests.training.helpers import assert_same_run, rows, signal_after
from words import inflections, measure

SMALL = ["model.width=8", "training.batch_tokens=64", "search.beam=1", "speed.threads=1", "device=cpu"]
INFLECTED = random.Random(0).sample(inflections(), 60)
SOUNDS = {"a": "AH", "e": "EH", "i": "IY", "o": "OW", "u": "UW"}
SPOKEN = [(word, " ".join(SOUNDS.get(each, each.upper()) for each in word)) for word, _, _ in INFLECTED]
THAI = [(f"The cat sees {n} dogs.", f"แมวมองเห็นสุนัขจำนวน{n}ตัว") for n in range(20)]
SENTENCES = [(f"The cat sees {n} dogs.", f"Die Katze sieht {n} Hunde.") for n in range(20)]


def table(path: Path, pairs) -> Path:
    return write_lines(path, ["\t".join(row) for row in pairs])


def flags(*settings):
    return [word for setting in settings for word in ("--set", setting)]


def dry_run(folder, pairs, *words):
    outcome = run("train", *words, "--train", table(folder / "a.tsv", pairs), "--device", "cpu", "--dry-run")
    assert outcome.status == 0, outcome.err
    return yaml.safe_load(outcome.out), outcome.err


def chosen(config):
    return config["vocab"]["source_units"], config["vocab"]["target_units"], config["validation"]["metric"]


@pytest.fixture(scope="module")
def inflector(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inflector")
    data = table(folder / "a.tsv", INFLECTED)
    command = ["train", "--train", data, "--test", data, "--columns", "1,3", 2, "--steps", 4]
    command += flags(*SMALL, "data.clean=false")
    outcome = run(*command, "--out", folder / "run")
    assert outcome.status == 0, outcome.err
    return folder / "run", command, outcome


@pytest.mark.parametrize(
    ("pairs", "expected"),
    [
        ([(f"{a} {tags}", b) for a, b, tags in INFLECTED], ("characters", "characters", "accuracy")),
        (
            [(f"{a} {tags}", f"will have {b}") for a, b, tags in INFLECTED],
            ("characters", "characters", "accuracy"),
        ),
        (SPOKEN, ("characters", "symbols", "accuracy")),
        ([pair[::-1] for pair in SPOKEN], ("symbols", "characters", "accuracy")),
        (THAI, ("subwords", "subwords", "chrf")),
        ([pair[::-1] for pair in THAI], ("subwords", "subwords", "bleu")),
        (
            [(source, "odd" if n % 2 else "even") for n, (source, _) in enumerate(THAI)],
            ("subwords", "subwords", "chrf"),
        ),
        (SENTENCES, ("subwords", "subwords", "bleu")),
    ],
)
def test_units_and_metric_are_chosen_for_the_text_and_announced(tmp_path, pairs, expected):
    config, log = dry_run(tmp_path, pairs)
    assert chosen(config) == expected and config["vocab"]["shared"] == (expected[0] == expected[1])
    for_words = expected[0] != "subwords"
    assert ("Reading " in log) == for_words and ("model is chosen by" in log) == (expected[2] != "bleu")
    assert (config["training"]["copy_share"] == config["training"]["phrase_share"] == 0) == for_words
    assert (config["training"]["steps"] == WORD_PRESETS["cpu"][0].steps) == for_words


@pytest.mark.slow
def test_a_word_list_beside_sentences_is_more_text_to_translate(tmp_path):
    sentences = table(tmp_path / "b.tsv", SENTENCES[:3])
    config, _ = dry_run(tmp_path, [row[:2] for row in inflections()[:600]], "--train", sentences)
    assert chosen(config)[:2] == ("subwords", "subwords")


def test_settings_override_the_choices_and_a_built_in_recipe_does_not(tmp_path):
    config, _ = dry_run(tmp_path, SPOKEN, *flags("vocab.target_units=characters", "validation.metric=loss"))
    assert chosen(config) == ("characters", "characters", "loss")
    assert chosen(dry_run(tmp_path, SPOKEN, "cpu")[0]) == ("characters", "symbols", "accuracy")
    assert chosen(dry_run(tmp_path, THAI, *flags("validation.tokenize=char"))[0])[2] == "bleu"


@pytest.mark.parametrize("setting", ["vocab.size=300", "vocab.shared=true", "training.two_way_epochs=1"])
def test_a_setting_that_needs_subwords_gets_them_with_a_warning(tmp_path, setting):
    config, log = dry_run(tmp_path, SPOKEN, *flags(setting))
    assert (
        chosen(config)[:2] == ("subwords", "subwords") and f"{setting.split('=')[0]} asks for subwords" in log
    )


def test_different_units_cannot_share_a_vocabulary(tmp_path):
    settings = flags("vocab.shared=true", "vocab.target_units=symbols")
    outcome = run("train", "--train", table(tmp_path / "a.tsv", SPOKEN), *settings, "--dry-run")
    assert outcome.status == 2 and "cannot share a vocabulary" in outcome.err


@pytest.mark.parametrize("units", ["characters", "symbols"])
def test_any_line_survives_encoding_and_what_is_whole_stays_whole(units):
    odd = ["a <s> <unk> <0x41> V;PST", 'b p=V,t="x" ▁ a▁b', "c " + "X;Y" * 200, "中 , \\ PL PL"]
    subwords = Subwords(learn_units(odd, units, 100))
    lines = [*odd, "new Ж V;PST;3 <s>x"]
    assert subwords.units == units and subwords.decode(subwords.encode(lines)) == lines
    pieces = [subwords.piece(id).lstrip("▁") for id in subwords.encode(['a\tV;PST p=V,t="x" PL'])[0]]
    assert list(filter(None, pieces)) == ["a", "V;PST", 'p=V,t="x"', "PL"]
    assert (merge_table(subwords) == -1).all()


def test_every_record_of_a_run_has_the_accuracy_and_keeps_its_bleu(inflector):
    folder, _, outcome = inflector
    for row in (rows(folder, "valid")[-1], rows(folder, "test")[-1]):
        assert {"bleu", "chrf", "accuracy", "ser"} <= row.keys()
    assert all(
        f"{name} {score}: " in outcome.out
        for name in ("validation", "test")
        for score in ("accuracy", "BLEU")
    )
    assert "validation accuracy" in output("inspect", folder) and "Test accuracy" in output(
        "report", folder, "-o", "-"
    )


def test_the_best_model_is_the_most_accurate_also_after_resuming(inflector, tmp_path, monkeypatch):
    scores = iter([(50, 10), (0, 30), (90, 20), (0, 25)])

    def validate(self, pairs):
        bleu, accuracy = next(scores)
        return MetricsRow(
            kind="valid", step=self.step, bleu=bleu, loss=1, chrf=bleu, accuracy=accuracy, ser=0
        )

    monkeypatch.setattr(Validator, "validate", validate)
    command = [*inflector[1], *flags("validation.every=1"), "--out", tmp_path]
    signal_after(monkeypatch, 3)
    assert run(*command).status == 143 and "validation accuracy: 30.00" in run(*command).out
    assert read_card(tmp_path).steps == 2


@pytest.mark.parametrize("recipe", ["seed: 1", "vocab: {source_units: auto}\nvalidation: {metric: auto}"])
@pytest.mark.slow
def test_a_run_under_a_recipe_resumes_with_its_choices(tmp_path, monkeypatch, recipe):
    data = ["--train", table(tmp_path / "a.tsv", SPOKEN), "--steps", 4, *flags(*SMALL)]
    command = ["train", write_lines(tmp_path / "r.yaml", [recipe]), *data, "--out"]
    output(*command, tmp_path / "whole")
    signal_after(monkeypatch, 2)
    assert run(*command, tmp_path / "run").status == 143
    assert "Changed" not in run(*command, tmp_path / "run").err
    assert_same_run(tmp_path / "run", tmp_path / "whole")
    assert (
        "vocab.source_units was" in run(*command, tmp_path / "run", *flags("vocab.source_units=symbols")).err
    )


@pytest.mark.slow
def test_a_run_cannot_resume_by_a_score_that_its_best_model_lacks(tiny, capsys):
    assert tiny.train() == 0 and tiny.train("--steps", 12, "validation.metric=chrf") == 2
    assert 'validation.metric was "bleu" and is now "chrf"' in capsys.readouterr().err


@pytest.mark.parametrize("raw", [False, True])
def test_a_line_reaches_the_model_whole_and_as_it_is(inflector, raw):
    translator = nmt.Translator.load(inflector[0], device="cpu")
    for line in ["ba" * 40 + "\tV;PST", "Ban. Dot 33 V;PST", "- www.ba.de V;PST"]:
        (found,) = next(translator.search([line], raw=raw))
        text = "".join(chr(int(each[1:-1], 16)) if "0x" in each else each for each in found.source_pieces)
        assert text == "▁" + "▁".join(line.split()) + "</s>" and "V;PST" in found.source_pieces


def test_a_line_that_no_search_could_take_is_still_answered(inflector):
    found = list(nmt.Translator.load(inflector[0], device="cpu").search(["ba" * 600], max_ratio=0))
    assert "too_long" in found[0][0].warnings


@pytest.mark.parametrize(
    ("line", "warnings"),
    [
        ("balat V;PST", {}),
        ("balat V;PRS", {"unseen_symbols": "V;PRS"}),
        ("balat", {"unusual_input": "no tag"}),
        ("balat balatda V;PST", {"unusual_input": "2 words"}),
    ],
)
def test_a_line_unlike_the_training_lines_is_doubted(inflector, line, warnings):
    (found,) = next(nmt.Translator.load(inflector[0], device="cpu").search([line]))
    assert {name: found.warnings[name] for name in found.warnings if name.startswith("un")} == warnings


@pytest.fixture(scope="module")
def speller(tmp_path_factory):
    """Its targets are far longer than its sources, and it has learned too little to end one."""
    folder = tmp_path_factory.mktemp("speller")
    pairs = [
        (f"{chr(0x4E00 + n)}{chr(0x4F00 + n)} <pl>", form * 2) for n, (_, form, _) in enumerate(INFLECTED)
    ]
    output(
        "train",
        "--train",
        table(folder / "a.tsv", pairs),
        "--steps",
        1,
        *flags(*SMALL),
        "--out",
        folder / "run",
    )
    return folder / "run", pairs


def test_the_search_has_room_for_every_target_and_protects_no_tag(speller):
    folder, pairs = speller
    (found,) = next(nmt.Translator.load(folder, device="cpu").search([pairs[0][0]], protect=True))
    assert "<pl>" in found.source_pieces
    assert len(found.pieces) - 1 > max(len(target) for _, target in pairs) > 2 * len(found.source_pieces) + 10


@pytest.mark.slow
def test_fine_tuning_keeps_the_units_and_scores_the_old_words_by_accuracy(inflector, tmp_path):
    data = table(tmp_path / "a.tsv", [(f"{lemma} V;COND", f"{lemma}se") for lemma, _, _ in INFLECTED])
    command = ["train", "--init", inflector[0], "--train", data, "--steps", 2, "--out", tmp_path / "run"]
    assert "has characters" in run(*command, *flags("vocab.source_units=subwords")).err
    assert "old validation accuracy" in output(*command, "--device", "cpu")
    lines = ["ba" * 40 + " V;COND", "balat V;PST"]
    for found in nmt.Translator.load(tmp_path / "run", device="cpu").search(lines, beam=1):
        assert not found[0].warnings.keys() & {"too_long", "unseen_symbols"}


@pytest.mark.slow
def test_a_sentence_passes_neither_its_case_nor_its_numbers_on_to_symbols(tmp_path):
    pairs = [(f"The {word} sees {n} dogs.", sounds.lower()) for n, (word, sounds) in enumerate(SPOKEN)]
    data = table(tmp_path / "a.tsv", pairs)
    output(
        "train",
        "--train",
        data,
        "--steps",
        20,
        *flags(*SMALL, "optimizer.warmup=1"),
        "--out",
        tmp_path / "run",
    )
    (spoken,) = nmt.Translator.load(tmp_path / "run", device="cpu").translate(["THE BALAT SEES 12 DOGS."])
    assert spoken != spoken.upper() and "12" not in spoken


@pytest.mark.slow
def test_cleaning_removes_no_form_for_being_irregular_or_unchanged(tmp_path):
    forms = inflections()[::10]
    data = table(tmp_path / "a.tsv", [*forms, *((form, form, "V;NFIN") for _, form, _ in forms[::9])])
    for source in ("1,3", 1):
        outcome = run("clean", "--train", data, "--columns", source, 2, "-o", tmp_path / f"kept{source}.tsv")
        assert "0 mended; removed 0" in outcome.out + outcome.err and "the lines are words" in outcome.err


@pytest.mark.slow
def test_the_exported_script_reads_words_as_nmt_does(speller, tmp_path):
    folder, pairs = speller
    output("export", folder, "-o", tmp_path / "out")
    lines = [pairs[0][0], pairs[1][0].replace(" ", "\t"), pairs[2][0][:2] * 4]
    command = [sys.executable, tmp_path / "out/translate.py"]
    done = subprocess.run(command, input="\n".join(lines).encode(), capture_output=True, check=True)
    expected = nmt.Translator.load(folder, device="cpu").translate(lines, raw=True)
    assert done.stdout.decode().split("\n")[:-1] == expected


@pytest.mark.long
def test_inflection_is_learned_with_no_recipe_and_eval_agrees(tmp_path):
    result = measure("inflection", tmp_path, None, {"device": "cpu"})
    files = ["--src", tmp_path / "test.tsv", "--ref", tmp_path / "test.tsv", "--columns", "1,3", 2]
    scored = json.loads(output("eval", "--model", result.folder, *files, "--json", "--device", "cpu"))
    assert scored["accuracy"]["score"] == result.test_score > 92
