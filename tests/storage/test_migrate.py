"""A stored run keeps its settings, whatever a later release does to defaults, recipes and readers."""

import shutil

import pytest

from nmt.boosting.original import read_original
from nmt.boosting.plan import plan_stages
from nmt.config import presets, recipes
from nmt.config.schema import Config, OptimizerConfig, TrainingConfig
from nmt.config.settings import all_values
from nmt.corpus import corpora, discovery
from nmt.data import first_pass, survey
from nmt.errors import UsageError
from nmt.storage.card import read_card
from nmt.storage.checkpoints import latest_checkpoint
from nmt.storage.migrate import ADDED_SETTINGS
from nmt.storage.run_folder import RunFolder
from tests.storage.relocation import edit_record, relocate
from tests.storage.test_stored_runs import original_command, resume
from tests.support import FIXTURES, output, read_json, run
from tests.training.helpers import assert_same_run, signal_after


@pytest.fixture
def released(tmp_path, monkeypatch):
    """A run that the oldest commit began with the built-in `cpu` recipe, and what it is expected to do."""
    folder = shutil.copytree(FIXTURES / "8012cf0/cpu_recipe", tmp_path.resolve() / "released")
    monkeypatch.chdir(folder)
    expected = read_json(folder / "expected.json")
    relocate(folder, expected["folder"])
    return folder, expected


@pytest.fixture
def built_in(tmp_path, monkeypatch):
    monkeypatch.setattr(recipes, "FOLDER", shutil.copytree(recipes.FOLDER, tmp_path / "configs"))
    return recipes.FOLDER


def correct_the_readers(monkeypatch):
    tidied = corpora._tidied
    monkeypatch.setattr(corpora, "_tidied", lambda rows: ((n, (s + " !", t)) for n, (s, t) in tidied(rows)))
    for module in survey, first_pass:
        monkeypatch.setattr(module, "READERS", module.READERS + 1)


@pytest.fixture
def other_defaults():
    """Call it to go on as a later nmt, with other defaults."""
    sections = OptimizerConfig, TrainingConfig
    with pytest.MonkeyPatch.context() as patch:

        def change():
            patch.setattr(OptimizerConfig.model_fields["rho"], "default", 0.5)
            patch.setattr(TrainingConfig.model_fields["copy_share"], "default", 0.9)
            for section in (*sections, Config):
                section.model_rebuild(force=True)
            assert Config.model_validate({"optimizer": {}}).optimizer.rho == 0.5

        yield change
    for section in (*sections, Config):
        section.model_rebuild(force=True)


def test_every_setting_that_the_oldest_run_lacks_has_a_row_in_added_settings():
    oldest = recipes.read_recipe(FIXTURES / "8012cf0/cpu_recipe/run/config.yaml")
    assert all_values(Config()).keys() - oldest.values.keys() == ADDED_SETTINGS.keys()


def test_an_old_run_ignores_a_retuned_recipe_and_other_defaults(
    released, built_in, other_defaults, unlimited
):
    other_defaults()
    (built_in / "cpu.yaml").write_text("optimizer: {learning_rate: 1e-4}\nmodel: {decoder_layers: 3}\n")
    assert resume(*released, original_command(*released)) == []


def test_boosting_an_old_run_tells_its_presets_from_the_users_own_settings(tmp_path, monkeypatch):
    folder = shutil.copytree(FIXTURES / "acb2b7f/boosted", tmp_path.resolve() / "boosted")
    monkeypatch.chdir(folder)
    expected = read_json(folder / "expected.json")
    relocate(folder, expected["folder"])
    retuned = {"model": {"width": 64, "encoder_layers": 3}, "optimizer": {"weight_decay": 0.7}}
    monkeypatch.setattr(presets, "choose_settings", lambda *_: retuned)
    outcome = run(*original_command(folder, expected))  # a stage that has begun keeps what it began with
    assert outcome.status == 0 and "Resuming from step 207 " in outcome.err and "Changed" not in outcome.err
    output("train", "--out", "parent", "--steps", 201, "--device", "cpu")  # its header is now of today's form
    original = read_original(folder / "parent")
    reverse = plan_stages(original, [], 1, None)[0].config()
    assert (reverse.model.encoder_layers, reverse.optimizer.weight_decay) == (3, 0.7)
    assert reverse.model.width == original.config.model.width != 64


def test_a_new_run_keeps_its_recipe_and_its_flags(tiny, built_in, unbroken, monkeypatch):
    recipe = built_in / "tiny.yaml"
    for file in tiny.folder.glob("*.[de][en]"):
        shutil.copy(file, built_in)
    shutil.copy(tiny.recipe, recipe)
    signal_after(monkeypatch, 3)
    assert run("train", "tiny", "--out", tiny.run, "--set", "training.keep_checkpoints=7").status == 143
    recipe.write_text(recipe.read_text().replace("0.02", "0.5"))
    assert "Changed" not in run("train", "tiny", "--out", tiny.run).err
    assert latest_checkpoint(RunFolder(tiny.run)).header.config.training.keep_checkpoints == 7
    assert_same_run(tiny.run, unbroken)


def test_another_built_in_recipe_is_a_change_that_the_user_asked_for(released):
    command = ["train", "speed", *original_command(*released)[2:]]
    outcome = run(*command)
    assert outcome.status == 2 and "model.encoder_layers was 1 and is now 2" in outcome.err


def test_a_run_keeps_the_defaults_that_it_began_with(tiny, unbroken, other_defaults, monkeypatch):
    signal_after(monkeypatch, 3)
    assert tiny.train() == 143
    other_defaults()
    assert tiny.train() == 0
    assert_same_run(tiny.run, unbroken)


def test_an_absent_setting_takes_its_row_and_not_todays_default(released, monkeypatch):
    folder = released[0] / "run"
    monkeypatch.setitem(ADDED_SETTINGS, "optimizer.rho", 0.5)
    monkeypatch.setitem(ADDED_SETTINGS, "model.bridge", True)
    edit_record(folder, lambda text: text.replace('"rho":0.98,', ""))
    card = folder / "best/model.json"
    card.write_text(card.read_text().replace('"bridge": false,', ""))
    assert latest_checkpoint(RunFolder(folder)).header.config.optimizer.rho == 0.5
    assert read_card(folder).model.bridge


def test_an_old_run_resumes_on_its_own_files_after_a_reader_is_corrected(released, monkeypatch):
    correct_the_readers(monkeypatch)
    command = original_command(*released)
    source = released[0] / "train.de"
    content = source.read_bytes()
    source.write_bytes(b"Ja " + content)
    assert "not the text that it was trained on" in run(*command).err
    source.write_bytes(content)
    outcome = run(*command)
    assert outcome.status == 0 and "warning: this nmt reads the run's files differently" in outcome.err
    assert "differently" not in run(*command).err


def test_a_run_goes_on_with_the_pairs_that_it_began_with(tiny, unbroken, monkeypatch, capsys):
    signal_after(monkeypatch, 3)
    assert tiny.train() == 143
    correct_the_readers(monkeypatch)
    content = (source := tiny.folder / "train.de").read_bytes()
    source.write_bytes(b"ja " + content)
    assert tiny.train() == 2
    source.write_bytes(content)
    assert tiny.train() == 0
    assert_same_run(tiny.run, unbroken)
    assert tiny.train("--steps", 12, "--test", tiny.folder / "valid.de", tiny.folder / "valid.en") == 0
    log = capsys.readouterr().err
    assert "3 for the test" in log and "differently" not in log


def test_a_run_keeps_the_files_of_a_folder_that_would_now_be_left_out(tiny, monkeypatch):
    (folder := tiny.folder / "corpus").mkdir()
    for name in ("train.de", "train.en"):
        shutil.copy(tiny.folder / name, folder)
    (folder / "words.tsv").write_text("de\ten\neins\tone\nzwei\ttwo\n")
    signal_after(monkeypatch, 3)
    assert tiny.train("--train", folder) == 143
    correct_the_readers(monkeypatch)
    monkeypatch.setattr(discovery, "_why_no_corpus", lambda *_: discovery.NO_TEXT)
    outcome = run(*tiny.command("--train", folder))
    assert outcome.status == 0 and "Read 2 pairs from" in outcome.err


@pytest.mark.parametrize("lost", ["*", "*.tokens"])
def test_without_its_arrays_a_run_goes_on_with_its_kept_pairs_or_the_corrected_text(
    tiny, monkeypatch, capsys, lost
):
    assert tiny.train() == 0
    for path in (tiny.run / "data").glob(lost):
        path.unlink()
    correct_the_readers(monkeypatch)
    assert tiny.train("--steps", 12, "data.encoding=latin-1") == 2
    assert tiny.train("--steps", 12) == 0
    assert ("reads the run's files differently" in capsys.readouterr().err) == (lost == "*")


@pytest.mark.parametrize(("old", "new"), [('"heads"', '"gating": 1, "heads"'), ('"lstm"', '"mgu"')])
def test_what_is_not_understood_was_made_by_a_newer_nmt(released, old, new):
    folder = released[0] / "run"
    output("inspect", folder)
    card, config = folder / "best/model.json", folder / "config.yaml"
    card.write_text(card.read_text().replace(old, new))
    config.write_text(config.read_text() + "gating: 1\n")
    edit_record(folder, lambda text: text.replace(old, new))
    for command in (["inspect", folder], ["train", "--out", folder], ["report", folder, "-o", "-"]):
        outcome = run(*command)
        assert outcome.status == 2 and "made by a newer nmt" in outcome.err and "damaged" not in outcome.err


def test_a_run_is_found_again_though_a_new_one_would_refuse_its_text(released, monkeypatch):
    def locate(data, is_stored):
        if not is_stored:
            raise UsageError("give --columns")
        return corpora.locate(data)

    folder, command = (
        released[0],
        ["train", "--train", "train.de", "train.en", "--valid", "valid.de", "valid.en"],
    )
    monkeypatch.setattr("nmt.data.survey.locate", locate)
    assert "give --columns" in run(*command).err
    (folder / "runs").mkdir()
    (folder / "run").rename(folder / "runs/de-en")
    assert "holds this run, at step 115" in run(*command, "--dry-run").err
