"""One model for several directions, from training to every command."""

import io
import shutil
import sys

import pytest

import nmt
from nmt.config.schema import DataConfig
from nmt.corpus.manifests import load_manifest
from nmt.data.replay import REPLAY_FILE, OldText
from nmt.data.survey import survey
from nmt.storage.card import read_card
from nmt.storage.model_folder import StoredModel
from nmt.storage.result import read_rankings
from nmt.storage.run_folder import RunFolder
from tests.export.helpers import open_export, run_script
from tests.serve.helpers import pairs_of, serving
from tests.support import json_lines, load, output, read_json, run, with_workers, write_lines
from tests.training.helpers import (
    NUMBERS,
    Tiny,
    assert_same_run,
    rows,
    signal_after,
    write_pairs,
    write_third_language,
)

LEARNING = ["--steps", 250, "model.width=32", "model.dropout=0", "model.word_dropout=0"]
LEARNING += ["training.batch_tokens=256", "training.log_every=250", "validation.every=250"]
GERMAN, ENGLISH, FRENCH = "drei eins vier", "three one four", "trois un quatre"


def learner(folder):
    tiny = Tiny.create(folder)
    write_pairs(folder / "train", 400, seed=1)
    write_pairs(folder / "valid", 12, seed=2)
    return tiny


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    tiny = learner(tmp_path_factory.mktemp("both"))
    assert tiny.train("--both-ways", *LEARNING) == 0
    return tiny.run


@pytest.fixture(scope="module")
def two_targets(tmp_path_factory):
    """German into English and into French, with a validation set for English alone."""
    tiny = learner(tmp_path_factory.mktemp("targets"))
    files = [tiny.folder / name for name in ("train.de", "train.en", "valid.de", "valid.en")]
    french = write_third_language(tiny.folder / "other", 300)
    assert tiny.train("--train", *files[:2], "--train", *french, "--valid", *files[2:], *LEARNING) == 0
    return tiny.run


def surveyed(*corpora, **data):
    return survey(DataConfig(train=[{"files": files} for files in corpora], **data), 1)


def pairs_in(found, index):
    return [pair for block in found.training_blocks(index, "") for pair in block]


@pytest.mark.parametrize("clean", [True, False])
def test_both_ways_mirrors_the_pairs_and_holds_the_same_out_of_both(tmp_path, clean):
    found = surveyed(write_pairs(tmp_path / "a", 200, 1), both_ways=True, clean=clean)
    assert found.corpora.directions == (("de", "en", "<2en>"), ("en", "de", "<2de>"))
    forward, backward = pairs_in(found, 0), pairs_in(found, 1)
    assert backward == [pair[::-1] for pair in forward] and len(forward) == found.pairs
    held = {tag: [(e.source, e.target) for e in found.findings.valid if e.tag == tag] for tag in found.tags}
    assert held["<2en>"] == [pair[::-1] for pair in held["<2de>"]] != []
    assert set(held["<2en>"]).isdisjoint(forward)


def test_a_validation_target_is_not_trained_on_since_it_is_a_source_too(tmp_path):
    train = write_pairs(tmp_path / "a", 200, 1)
    target = (tmp_path / "a.en").read_text().splitlines()[0]
    valid = [str(write_lines(tmp_path / name, [line])) for name, line in (("v.de", "elf"), ("v.en", target))]
    for both_ways in (False, True):
        found = surveyed(train, valid={"files": valid}, both_ways=both_ways)
        assert (target in dict(pairs_in(found, 0)).values()) is not both_ways


def test_targets_get_tags_by_language_and_weights_by_size(tmp_path):
    english, french = write_pairs(tmp_path / "a", 320, 1), write_third_language(tmp_path / "b", 100)
    backwards = write_pairs(tmp_path / "c", 80, 3)[::-1]
    backwards[0] = str(shutil.move(backwards[0], tmp_path / "c.eng"))
    found = surveyed(english, french, backwards, clean=False)
    assert [(each.tag, each.weight) for each in found.corpora.train] == [
        ("<2en>", 1),
        ("<2fr>", 2),
        ("<2en>", 1),
    ]
    assert pairs_in(found, 2)[0][0].split()[0] in NUMBERS
    assert {each.tag for each in found.findings.valid} == {"<2en>", "<2fr>"}
    assert surveyed(english, backwards).tags == surveyed(english, french, language_tags=()).tags == ()


def test_a_validation_set_takes_the_tag_of_its_language_and_no_other(tmp_path):
    corpora = write_pairs(tmp_path / "a", 60, 1), write_third_language(tmp_path / "b", 60)
    found = surveyed(*corpora, valid={"files": write_third_language(tmp_path / "v", 5, seed=9)})
    assert [each.tag for each in found.findings.valid][:6] == ["<2fr>"] * 5 + ["<2en>"]
    italian = [str(write_lines(tmp_path / name, ["uno"])) for name in ("v.de", "v.it")]
    with pytest.raises(nmt.UsageError, match="v.it is de to it, but no training corpus has that target"):
        surveyed(*corpora, valid={"files": italian})


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["vocab.shared=false"], "needs one vocabulary for both sides"),
        (["--langs", "de", "de"], "needs two languages"),
        (["training.two_way_epochs=1"], "needs corpora without tags"),
        (["data.train=[{files: [train.de, train.en], tag: <a>}]"], "makes the tags itself"),
    ],
)
def test_what_cannot_go_both_ways_is_refused(tiny, words, cause, monkeypatch):
    monkeypatch.chdir(tiny.folder)
    outcome = run(*tiny.command("--both-ways", *words))
    assert outcome.status == 2 and cause in outcome.err and not tiny.run.exists()


def test_a_stopped_run_resumes_to_the_bit_even_without_its_data_folder(tiny, monkeypatch):
    assert tiny.train("--both-ways", out=tiny.folder / "whole") == 0
    signal_after(monkeypatch, 4)
    assert tiny.train("--both-ways") == 143
    shutil.rmtree(tiny.run / "data")
    assert run(*tiny.command("data.both_ways=false")).status == 2
    output("train", "--out", tiny.run, "--device", "cpu")
    assert_same_run(tiny.run, tiny.folder / "whole")


def test_each_direction_has_its_own_scores_and_notes(both):
    valid, test = rows(both, "valid")[-1], rows(both, "test")[-1]
    assert list(valid["directions"]) == list(test["directions"]) == ["de to en", "en to de"]
    assert valid["bleu"] == pytest.approx(sum(valid["directions"].values()) / 2)
    rankings = read_rankings(RunFolder(both))
    assert [(str(way), each.tag, each.lines) for way, each in rankings.items()] == [
        ("de to en", "<2en>", 12),
        ("en to de", "<2de>", 12),
    ]
    for tag, words in (("<2en>", NUMBERS), ("<2de>", NUMBERS.values())):
        assert {*StoredModel(both).towards(tag).word_table().source_words} == {*words}
    printed = output("train", "--out", both, "--device", "cpu")
    assert "Validation, de to en" in printed and "Validation, en to de" in printed
    assert "de → en, en → de" in output("inspect", both)
    output("report", both, "-o", page := both.parent / "report.html")
    assert "From de to en, it scores" in page.read_text() and "Validation, en to de" in page.read_text()


@pytest.mark.parametrize("options", [{}, {"only": "phrases"}, {"only": "network"}, {"raw": True}])
def test_the_source_language_a_tag_or_to_chooses_the_direction(both, options):
    translate = load(both).translate
    assert translate([GERMAN, "", ENGLISH, GERMAN], **options) == [ENGLISH, "", GERMAN, ENGLISH]
    assert translate([ENGLISH], to="German", **options) == [GERMAN]
    assert translate([ENGLISH], tag="<2de>", **options) == [GERMAN]
    assert translate([f"<2de> {ENGLISH}", GERMAN], to="en", **options) == [GERMAN, ENGLISH]


def test_text_workers_choose_the_direction_too(both):
    assert with_workers(load(both), 1).translate([GERMAN, ENGLISH] * 4) == [ENGLISH, GERMAN] * 4


def test_a_line_that_tells_nothing_goes_with_its_neighbours(both):
    def targets(*lines):
        return [best.langs[1] for best, *_ in load(both).search(lines)]

    assert targets("xyz", ENGLISH, "12") == ["de"] * 3 and targets("xyz", GERMAN, "12") == ["en"] * 3
    assert targets("12") == ["en"]


def test_the_best_folder_and_fast_translate_both_ways(both, tmp_path):
    shared = shutil.copytree(both / "best", tmp_path / "model")
    assert nmt.Translator.load(shared, fast=True).translate([GERMAN, ENGLISH]) == [ENGLISH, GERMAN]
    assert load(both, shared).translate([GERMAN, ENGLISH]) == [ENGLISH, GERMAN]


def test_a_target_that_the_model_lacks_is_refused(both, unbroken):
    with pytest.raises(nmt.UsageError, match="--to fr: this model translates de to en, en to de"):
        load(both).translate([], to="fr")
    with pytest.raises(nmt.UsageError, match="--to de means the tag <2de>, and not --tag <2en>"):
        load(both).translate([], to="de", tag="<2en>")
    assert load(unbroken).translate([GERMAN], to="en") == load(unbroken).translate([GERMAN])
    with pytest.raises(nmt.UsageError, match="--to de: this model translates de to en$"):
        load(unbroken).translate([], to="de")


def test_one_source_with_two_targets_needs_to(two_targets):
    translate = load(two_targets).translate
    assert [translate([GERMAN], to=to)[0] for to in ("en", "fr")] == [ENGLISH, FRENCH]
    assert translate(["", f"<2fr> {GERMAN}"]) == ["", FRENCH]
    with pytest.raises(nmt.UsageError, match="de to en, de to fr; choose the target with --to"):
        translate([GERMAN])
    assert list(rows(two_targets, "valid")[-1]["directions"]) == ["de to en", "de to fr"]


def test_tags_by_hand_keep_their_spelling_and_the_untagged_default(tmp_path, monkeypatch):
    tiny = learner(tmp_path)
    write_third_language(tmp_path / "other", 300)
    monkeypatch.chdir(tmp_path)
    corpora = "data.train=[[train.de, train.en], {files: [other.de, other.fr], tag: '>>fr<<'}]"
    assert tiny.train(corpora, *LEARNING) == 0
    translate = load(tiny.run).translate
    assert translate([GERMAN, f">>fr<< {GERMAN}"]) == [ENGLISH, FRENCH]
    assert translate([GERMAN], to="fr") == translate([GERMAN], tag=">>fr<<") == [FRENCH]


def test_translate_labels_each_unit_with_its_own_languages(both, monkeypatch):
    def translated(*flags):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(f"{GERMAN}\n{ENGLISH}\n".encode())))
        return output("translate", both, "--device", "cpu", *flags)

    found = json_lines(translated("--format", "jsonl"))
    assert [each["translations"][0]["langs"] for each in found] == [["de", "en"], ["en", "de"]]
    units = translated("--format", "tmx").split("<tu ")[1:]
    assert [unit[:12] for unit in units] == ['srclang="de"', 'srclang="en"']
    assert all(f">{GERMAN}<" in unit.partition('xml:lang="de"')[2].partition("</tuv>")[0] for unit in units)


@pytest.mark.parametrize("names", [("a.en", "a.de"), ("in.txt", "out.txt")])
def test_eval_and_score_find_the_direction_by_name_or_text(both, tmp_path, names):
    source = write_lines(tmp_path / names[0], [f"{ENGLISH} two"])
    target = write_lines(tmp_path / names[1], [f"{GERMAN} zwei"])
    scoring = ["eval", "--model", both, "--src", source, "--ref", target, "--json", "--baselines"]
    assert output(*scoring) == output(*scoring, "--to", "de") != output(*scoring, "--to", "en")
    scores = [
        float(output("score", both, "--src", source, "--tgt", target, *flags))
        for flags in ([], ["--to", "de"], ["--to", "en"])
    ]
    assert scores[0] == scores[1] > scores[2]


def test_a_document_goes_one_way_as_a_whole(both, tmp_path):
    page = write_lines(tmp_path / "page.html", [f'<html lang="en"><p>{ENGLISH}</p></html>'])
    output("document", both, page, "-o", tmp_path / "seite.html")
    assert (tmp_path / "seite.html").read_text() == f'<html lang="de"><p>{GERMAN}</p></html>\n'
    outcome = run("document", both, tmp_path, "-o", tmp_path.parent / "translated")
    assert outcome.status == 2 and "choose one with --to" in outcome.err


def test_the_server_lists_both_pairs_and_takes_a_correction_for_either(both, tmp_path):
    with serving(pairs_of(load(both), corrections=tmp_path / "c.tmx")) as server:
        assert {each["code"]: each["targets"] for each in server.get("/languages").json} == {
            "de": ["en"],
            "en": ["de"],
        }
        assert server.translate(GERMAN).json["translatedText"] == ENGLISH
        assert server.translate(ENGLISH, source="auto", target="de").json["translatedText"] == GERMAN
        assert server.suggest(ENGLISH, "die Zahl Pi", source="en", target="de").status == 200
        assert server.translate(ENGLISH, source="en", target="de").json["translatedText"] == "die Zahl Pi"
    result = nmt.train(init=both, train=tmp_path / "c.tmx", out=tmp_path / "tuned", steps=2, device="cpu")
    assert read_card(result.folder).directions == read_card(both).directions
    assert [each["tag"] for each in read_json(result.folder / "data/summary.json")["corpora"]] == [
        "<2en>",
        "<2de>",
    ]


def test_fine_tuning_one_direction_keeps_the_other(both, tmp_path):
    backwards = write_pairs(tmp_path / "new", 40, seed=5)[::-1]
    result = nmt.train(init=both, train=backwards, out=tmp_path / "tuned", steps=4, device="cpu")
    assert list(map(str, read_card(result.folder).directions)) == ["en to de", "de to en"]
    assert load(result.folder).translate([GERMAN, ENGLISH]) == [ENGLISH, GERMAN]
    unnamed = [shutil.copy(file, tmp_path / name) for file, name in zip(backwards, "ab", strict=True)]
    with pytest.raises(nmt.UsageError, match="names no language to choose one by; give --langs"):
        nmt.train(init=both, train=unnamed, out=tmp_path / "other", steps=1, device="cpu")


def test_a_one_way_model_is_fine_tuned_both_ways_with_its_old_text(unbroken, tmp_path):
    new = write_pairs(tmp_path / "new", 40, seed=5)
    result = nmt.train(init=unbroken, train=new, both_ways=True, out=tmp_path / "run", steps=2, device="cpu")
    replayed = load_manifest(OldText, result.folder / "data" / REPLAY_FILE, None)
    assert {each.tag for each in (*replayed.corpora, *replayed.valid)} == {"<2en>"}
    assert [best.langs for best, *_ in load(result.folder).search([GERMAN, ENGLISH])] == [
        ("de", "en"),
        ("en", "de"),
    ]


def test_an_export_has_every_direction(both, tmp_path):
    output("export", both, "-o", tmp_path / "onnx", "--with-text")
    assert open_export(tmp_path / "onnx").translate([GERMAN, ENGLISH]) == [ENGLISH, GERMAN]
    assert run_script(tmp_path / "onnx", ENGLISH.encode(), "--to", "de").stdout.decode() == GERMAN + "\n"
    assert read_json(tmp_path / "onnx/settings.json")["tags"].keys() == {"<2en>", "<2de>"}
