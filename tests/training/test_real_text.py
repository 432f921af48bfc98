"""What a run learns of its text is stored with the model, and is used from validation on."""

import json

import pytest

import nmt
from nmt.cli.main import main
from nmt.storage.model_folder import load_model
from tests.training.helpers import rows, signal_after, write_pairs


def test_a_new_run_validates_as_it_translates_unless_told_to_be_raw(tiny):
    (tiny.folder / "valid.de").write_text("4711\nEINS ZWEI\n👍\n", encoding="utf-8")
    assert tiny.train() == 0
    assert tiny.train("validation.raw=true") == 2
    assert tiny.train("validation.raw=true", out=tiny.folder / "raw") == 0
    for run, raw in ((tiny.run, False), (tiny.folder / "raw", True)):
        logged = [sample["translation"] for sample in rows(run, "valid")[-1]["samples"]]
        assert logged == nmt.Translator.load(run).translate(["4711", "EINS ZWEI", "👍"], raw=raw)
        assert (logged[0] == "4711") != raw


def test_the_notes_on_the_text_are_part_of_the_model(tiny):
    assert tiny.train() == 0
    model = load_model(tiny.run)
    assert "fünf" in model.profile().source.words and "fünf" in model.word_table().source_words
    (tiny.run / "best/profile.json").write_text("{}")
    with pytest.raises(nmt.UsageError, match="profile.json is damaged"):
        load_model(tiny.run)


@pytest.mark.parametrize("release", [1, 2])
def test_a_tag_learned_in_fine_tuning_is_accepted(tiny, unbroken, monkeypatch, release):
    (tiny.folder / "new.tsv").write_text(
        "".join(f"Ärger {n}\ttrouble {n}\n" for n in range(30)), encoding="utf-8"
    )
    words = ["train", "--init", str(unbroken), "--out", str(tiny.run), "--steps", "4", "--device", "cpu"]
    words += ["--set", f"data.train=[{{files: {json.dumps(str(tiny.folder / 'new.tsv'))}, tag: <bt>}}]"]
    words += ["--set", "vocab.extend=false"]
    signal_after(monkeypatch, 2)
    assert (main(words), main(words)) == (143, 0)
    profile = load_model(tiny.run).profile()
    assert {"Ä", "ü"} <= set(profile.source.characters) and not profile.always_tagged
    if release == 1:  # it had no notes, but its run folder knows the corpora
        card = json.loads((tiny.run / "best/model.json").read_text())
        card["checksums"] = {name: value for name, value in card["checksums"].items() if "model" in name}
        (tiny.run / "best/model.json").write_text(json.dumps(card))
    translator = nmt.Translator.load(tiny.run)
    flagged, inline = (
        next(translator.search([line], tag=tag))[0] for line, tag in (("eins", "<bt>"), ("<bt> eins", None))
    )
    assert flagged == inline and "".join(flagged.source_pieces).endswith("<0x3E>▁eins</s>")


def test_a_model_whose_corpora_all_have_tags_warns_of_a_line_without_one(tiny, caplog):
    files = write_pairs(tiny.folder / "more", 20, seed=3)
    corpora = [{"files": files, "tag": tag} for tag in ("<a>", "<b>")]
    nmt.train(
        tiny.recipe,
        out=tiny.run,
        settings={"data.train": corpora, "data.valid": corpora[0], "data.test": None, "data.clean": False},
    )
    translator = nmt.Translator.load(tiny.run)
    caplog.clear()
    translator.translate(["<a> eins", ""])
    translator.translate(["eins"], tag="<b>")
    assert caplog.messages == []
    translator.translate(["<a> eins", "zwei", "drei"])
    assert len(caplog.messages) == 1 and "line 2 has no tag" in caplog.text and "<a>, <b>" in caplog.text
