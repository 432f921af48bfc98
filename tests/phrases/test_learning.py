import dataclasses

import pytest

from nmt.phrases import tokens
from nmt.phrases.learning import PhraseLearner
from nmt.phrases.model import PhraseModel
from nmt.phrases.private_words import private_words
from tests.phrases.helpers import SECRET, learner, sentence_pairs, translate, whole


def test_new_sentences_are_translated_in_the_targets_order():
    sources, targets = zip(*sentence_pairs(340)[300:], strict=True)
    assert translate(*sources) == list(targets)


def test_a_word_is_known_after_one_sighting():
    assert translate("The teacher sees the wizard.") == ["Il mestro viot il strion."]


def test_an_unknown_name_or_number_is_copied_and_another_word_follows_its_stem():
    found = translate("The river finds Teachey 3,5.", "The gardeners sees the xyzzy.")
    assert found == ["Il flum cjate Teachey 3,5.", "Il ortulo viot il xyzzy."]


def test_where_nouns_have_capitals_a_name_is_not_taken_for_a_word_that_it_faintly_resembles():
    model = dataclasses.replace(whole(), copy_rates={"LATIN capital": 0.1, "LATIN lower": 0.01})
    lines = "The Gardeners sees the Rivoer.", "The river finds Rivelo.", "The river finds rivelo."
    assert translate(*lines, model=model) == [
        "Il ortulo viot il flum.",
        "Il flum cjate Rivelo.",
        "Il flum cjate flum.",
    ]


def test_only_a_word_that_is_often_without_a_partner_may_be_left_out():
    pairs = [
        (f"Well {source.lower()}" if at % 9 == 0 else source, target)
        for at, (source, target) in enumerate(sentence_pairs(300))
    ]
    pairs[1] = pairs[1][0].replace(".", " irreparably."), pairs[1][1]
    table = PhraseLearner([tuple(map(tokens.split, pair)) for pair in pairs]).whole().table
    assert (table.lengths == 0).sum() == 1


def test_of_two_orthographies_the_wanted_one_is_written():
    pairs = sentence_pairs(300)
    old = [(source, target.replace("v", "w").replace("t", "th")) for source, target in pairs[::2]]
    mixed = [tuple(map(tokens.split, pair)) for pair in old + pairs[1::2]]
    for shown in (old, pairs[1::2]):
        model = PhraseLearner(mixed, [tokens.split(target) for _, target in shown]).whole()
        assert translate("The teacher sees the mountain.", model=model)[0].count("th") == (
            3 if shown is old else 0
        )


def test_one_pair_of_one_word_is_enough():
    learned = PhraseLearner([(["yes"], ["sì"])])
    assert translate("yes", model=learned.whole()) == ["sì"]
    assert translate("no", model=learned.shareable()) == ["no"]


def test_the_shareable_model_holds_no_rare_name_or_number_and_no_chain_of_one_pair():
    shared = learner().shareable()
    for secret in (b"quenby", b"4711"):
        assert secret in whole().to_bytes().lower() and secret not in shared.to_bytes().lower()
    chain = tokens.split("feral piture strion")
    for model, is_there in ((whole(), True), (shared, False)):
        ids, node, targets = model.target_ids(chain), 0, model.table.targets
        nodes = {key: at for at, key in enumerate(model.language_model.keys.tolist())}
        for id in ids:
            node = nodes.get(node << 32 | id, -1)
        assert (node > 0) == is_there
        assert (ids[1:] in [targets.row(at).tolist() for at in range(len(targets.lengths))]) == is_there
    assert translate(SECRET[0], model=shared)[0].count("Quenby") == 1


def test_the_synthetic_copies_of_a_pair_do_not_make_it_public():
    source, target = map(tokens.split, SECRET)
    copies = [([*source, word], target) for word in "abcdefghijkl"] + [(source, [*target, "."])]
    pairs = [tuple(map(tokens.split, pair)) for pair in sentence_pairs(300)]
    shared = PhraseLearner([*pairs, (source, target), *copies]).shareable()
    assert b"quenby" not in shared.to_bytes().lower()
    ids, targets = shared.target_ids(["piture", "strion"]), shared.table.targets
    assert ids not in [targets.row(at).tolist() for at in range(len(targets.lengths))]


def test_a_capital_marks_a_name_only_where_nouns_have_none():
    pairs = [("der Hund sieht die Katze", "the dog sees the cat of Maud and the hen")] * 2
    assert private_words([(source.split(), target.split()) for source, target in pairs]) == {"maud"}


def test_a_model_comes_back_from_its_file():
    line = "The narrow ladders carries Zed."
    assert translate(line, model=PhraseModel.from_bytes(whole().to_bytes())) == translate(line)


@pytest.mark.parametrize(
    ("part", "name"),
    [("table", "words"), ("table", "lengths"), ("language_model", "suffixes"), ("language_model", "keys")],
)
def test_a_file_whose_numbers_lead_outside_it_is_refused(part, name):
    damaged = getattr(getattr(whole(), part), name).copy()
    damaged[5] = 250 if name == "lengths" else 1 << 20
    model = dataclasses.replace(
        whole(), **{part: dataclasses.replace(getattr(whole(), part), **{name: damaged})}
    )
    with pytest.raises(ValueError, match="do not fit"):
        PhraseModel.from_bytes(model.to_bytes())
