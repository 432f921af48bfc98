from dataclasses import replace

import pytest

from nmt.boosting.original import RealCorpus
from nmt.boosting.plan import SOURCE, TARGET, RealLines, plan_stages, real_weight, search_options
from nmt.config.presets import TextSize, choose_settings
from nmt.config.settings import Settings, flatten
from tests.boosting.helpers import TRAIN, with_settings


def new_text(side, lines=840):
    return RealLines(("mono-source", "mono-target")[side], side, ["line"] * lines, is_new=True)


def outline(stages):
    return [(stage.name, stage.start, [text.name for text in stage.texts]) for stage in stages]


def test_target_text_needs_a_reverse_model_and_source_text_does_not(original):
    assert outline(plan_stages(original, [new_text(TARGET)], 1, None)) == [
        ("reverse-1", None, []),
        ("forward-1", None, ["mono-target"]),
    ]
    assert outline(plan_stages(original, [new_text(SOURCE)], 1, None)) == [
        ("forward-1", None, ["mono-source"])
    ]


def test_with_no_new_text_both_sides_of_the_real_pairs_are_translated(original):
    assert outline(plan_stages(original, [], 1, None))[1] == (
        "forward-1",
        "original",
        ["real-source", "real-target"],
    )


def test_a_further_round_goes_on_from_the_last_and_leaves_it_as_it_was(original):
    one, two = (plan_stages(original, [new_text(TARGET)], rounds, None) for rounds in (1, 2))
    assert two[:2] == one
    assert outline(two[2:]) == [
        ("reverse-2", "reverse-1", ["real-source", "mono-target"]),
        ("forward-2", "forward-1", ["mono-target"]),
    ]
    assert two[3].settings["training.steps"] == one[1].settings["training.steps"] / 2


def test_eight_times_the_pairs_are_trained_twice_as_long_with_the_users_own_settings(original):
    reverse, forward = (stage.config() for stage in plan_stages(original, [new_text(TARGET)], 1, None))
    assert (reverse.training.steps, forward.training.steps) == (4, 8)
    assert forward.model == original.config.model and forward.vocab.size == 420


def test_settings_that_were_chosen_for_the_run_are_chosen_anew_for_the_new_text(original):
    small, large = (
        dict(flatten(choose_settings(TextSize(pairs, 8, 40), "cpu"))) for pairs in (len(TRAIN), 30_000)
    )
    run = with_settings(original, vocab={"size": small["vocab.size"]})
    assert large["vocab.size"] > small["vocab.size"]
    assert plan_stages(run, [new_text(TARGET, 29_880)], 1, None)[1].config().vocab.size == large["vocab.size"]


def test_a_length_that_was_chosen_for_the_run_becomes_that_of_a_run_on_all_the_text(original):
    small, large = (
        choose_settings(TextSize(pairs, 8, 40), "cpu")["training"] for pairs in (len(TRAIN), 30_000)
    )
    automatic = {key: small[key] for key in ("steps", "epochs", "batch_tokens")}

    def steps(**own):
        run = with_settings(original, training=automatic | own)
        return [
            each.config().training.steps for each in plan_stages(run, [new_text(TARGET, 29_880)], 1, None)
        ]

    reverse, forward = steps()
    assert reverse == steps(max_time=60.0)[0]
    assert steps(max_time=60.0)[1] < forward <= large["steps"]


def test_a_new_runs_setting_is_its_own_though_an_earlier_preset_had_that_value(original, monkeypatch):
    monkeypatch.setattr("nmt.config.presets.choose_settings", lambda *_: {"model": {"encoder_layers": 3}})
    assert plan_stages(original, [], 1, None)[0].config().model.encoder_layers == 1


def test_a_stage_neither_follows_the_clock_nor_stops_at_the_runs_goal(original):
    run = with_settings(original, training={"max_time": 60.0, "epochs": 1}, validation={"stop_at_bleu": 5.0})
    for config in (stage.config() for stage in plan_stages(run, [], 1, None)):
        assert (config.training.max_time, config.training.epochs, config.validation.stop_at_bleu) == (
            None,
        ) * 3


def test_a_fine_tuned_run_goes_on_from_its_own_weights(original):
    reverse, forward = plan_stages(with_settings(original, training={"init": "gone"}), [], 1, None)
    assert (reverse.start, forward.start) == (None, "original")
    assert (
        reverse.config().model.width == choose_settings(TextSize(len(TRAIN), 8, 40), "cpu")["model"]["width"]
    )


def test_the_reverse_model_takes_the_users_vocabularies_the_other_way_round(original):
    run = with_settings(original, vocab={"shared": False, "model": "gone.en", "target_model": "gone.de"})
    reverse, forward = (stage.config().vocab for stage in plan_stages(run, [new_text(TARGET)], 1, None))
    assert (reverse.model, reverse.target_model) == (forward.target_model, forward.model)
    assert forward.model == str(original.model.folder / "subwords.model")


def test_the_reverse_model_of_words_swaps_the_units_and_chooses_its_own_metric(original):
    units = {"source_units": "characters", "target_units": "symbols", "shared": False}
    run = with_settings(original, vocab=units, validation={"metric": "accuracy"})
    reverse, forward = (stage.config() for stage in plan_stages(run, [], 1, None))
    assert (reverse.vocab.source_units, reverse.vocab.target_units) == ("symbols", "characters")
    assert (reverse.validation.metric, forward.validation.metric) == ("auto", "accuracy")


def test_a_student_has_its_recipes_settings_but_not_its_data(original):
    recipe = Settings({"model.width": 8, "data.synthetic": 100, "validation.lowercase": True})
    (student,) = plan_stages(original, [], 0, recipe)
    config = student.config()
    assert (config.model.width, config.data.synthetic, config.validation.lowercase) == (8, 0, False)


@pytest.mark.parametrize(("synthetic", "weight"), [(0, 1), (6000, 1), (27_000, 3), (90_000, 10)])
def test_real_pairs_are_a_quarter_of_an_epoch_at_least(synthetic, weight):
    assert real_weight(3000, synthetic) == weight


def test_the_search_follows_the_amount_of_data(original, monkeypatch):
    run = with_settings(original, search={"beam": 4})
    assert search_options(run, new_text(TARGET)) == {"beam": 4}
    assert search_options(run, new_text(TARGET, 300_000)) == {"beam": 1}
    monkeypatch.setattr("nmt.boosting.plan.FEWEST_PAIRS_TO_SAMPLE", 200)
    large = replace(run, corpora=[RealCorpus([(str(n), str(n)) for n in range(200)], 1, None)])
    assert search_options(large, new_text(TARGET))["sample"]
    assert search_options(large, new_text(SOURCE)) == {"beam": 4}
