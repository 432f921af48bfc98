import math

import numpy as np
import pytest
import torch

from nmt.config.schema import SearchConfig, SpeedConfig
from nmt.data.vocabulary import learn_subwords
from nmt.errors import UsageError
from nmt.search import batching, forcing
from nmt.storage.model_folder import TrainedModel, new_network
from nmt.text.subwords import Subwords, Vocabulary
from nmt.translate.translator import Translator
from tests.model.helpers import save_model
from tests.search.helpers import (
    ARCHITECTURES,
    LEARNER,
    WORDS,
    learned_model,
    random_model,
    translator_of,
    word_pairs,
)

SOURCES, TARGETS = map(list, zip(*word_pairs(30, seed=999), strict=True))


@pytest.fixture(scope="module")
def learned():
    return translator_of(learned_model())


def best(translator, lines, **options):
    return [found[0] for found in translator.search(lines, **options)]


@pytest.mark.parametrize("how", [{}, {"fast": True}, {"speed": SpeedConfig(fused=False)}], ids=str)
def test_long_short_and_middling_lines_come_out_in_order(monkeypatch, how):
    monkeypatch.setitem(batching.BUDGETS, "cpu", batching.Budget(lines=11, rows=20, slots=99, logits=10**6))
    assert translator_of(learned_model(), **how).translate(iter(SOURCES)) == TARGETS


def test_blank_lines_stay_blank(learned):
    texts = learned.translate(["hund", "", " ", "\u200b", "katze"])
    assert texts[:3] + texts[4:] == ["dog", "", "", "cat"]
    assert learned.translate([]) == []
    assert learned.translate([""]) == [""]


@pytest.mark.parametrize("settings", ARCHITECTURES[:3], ids=str)
def test_a_translation_does_not_depend_on_its_batch(settings):
    translator = translator_of(random_model(longest=50, **settings))
    (alone,), (_, beside) = best(translator, ["rot"]), best(translator, ["hund katze " * 5, "rot"])
    assert alone.pieces == beside.pieces
    assert alone.score == pytest.approx(beside.score, abs=1e-4)


@pytest.mark.parametrize("members", [1, 2])
def test_teacher_forcing_gives_a_search_result_the_same_log_probability(members):
    translator = translator_of(learned_model(), *[random_model(decoder_cell="gru")][: members - 1])
    lists = list(translator.search(SOURCES[:6], n_best=2))
    pairs = [(source, found[0]) for source, found in zip(SOURCES, lists, strict=False)]
    scores = list(translator.score([source for source, _ in pairs], [one.text for _, one in pairs]))
    assert [score.tokens for score in scores] == [len(one.pieces) for _, one in pairs]
    expected = [sum(one.log_probabilities) for _, one in pairs]
    assert [score.log_probability for score in scores] == pytest.approx(expected, abs=1e-4)
    assert [one.score * len(one.pieces) for _, one in pairs] == pytest.approx(expected, abs=1e-4)
    assert all(found[0].score >= found[1].score for found in lists)


def test_a_huge_pair_is_scored_within_the_token_budget(monkeypatch, caplog):
    monkeypatch.setattr(forcing, "MAX_PIECES", 51)
    monkeypatch.setitem(forcing.SLOTS, "cpu", 1500)
    model, shapes = random_model(decoder_layers=1), []
    model.network.register_forward_pre_hook(lambda _, sides: shapes.extend(side.numel() for side in sides))
    scores = list(translator_of(model).score(["hund", "hund " * 5000, ""], ["dog", "dog " * 4000, ""]))
    assert [score.tokens for score in scores] == [2, 4100, 1]
    assert all(-math.inf < score.log_probability < 0 for score in scores)
    assert max(shapes) <= 1500
    assert "line 2" in caplog.text


def test_scoring_refuses_unequal_lengths(learned):
    with pytest.raises(UsageError, match="targets end after 1 lines"):
        list(learned.score(["hund", "rot"], ["dog"]))


def test_a_very_long_line_is_split_translated_and_joined(learned, caplog):
    words = " ".join(SOURCES * 60).split()[:5000]
    first, long, last = best(learned, ["hund", " ".join(words), "katze"], beam=1)
    assert (first.text, last.text) == ("dog", "cat")
    assert [piece[1:] for piece in long.source_pieces if piece != "</s>"] == words
    assert set(long.text.split()) == set(WORDS.values())
    assert len(long.text.split()) > 4000
    assert "line 2 has 5,000 pieces" in caplog.text


def test_only_the_first_long_lines_are_reported(caplog):
    translator_of(learned_model()).translate(["hund rot " * 5] * 15, beam=1, first_line=100)
    assert [record.message.split()[1] for record in caplog.records] == [str(n) for n in range(100, 110)]


@pytest.mark.parametrize("byte", ["<0x0A>", "<0x0D>"])
def test_a_model_that_favours_a_line_break_still_gives_one_line(byte):
    model = random_model(tie_embeddings=False)
    target = model.vocabulary.target
    with torch.no_grad():
        model.network.decoder.norm.bias.fill_(5)
        model.network.output_table[[target.piece(id) for id in range(len(target))].index(byte)] = 10
    (found,) = best(translator_of(model), ["hund"])
    assert byte in found.pieces
    assert (found.text + "x").splitlines() == [found.text + "x"]


def test_alignments_link_whitespace_words_across_the_parts_of_a_line(learned):
    line = "hund rot  baum blau sieht katze hund rot baum blau"
    (found,) = best(learned, [line], attention=True)
    assert found.text.split() == [WORDS[word] for word in line.split()]
    first, second = (block[:-1, :-1].argmax(1).tolist() for block in found.attention_by_part)
    assert found.alignment == list(zip(first + [5 + word for word in second], range(10), strict=True))
    assert sum(source == target for source, target in found.alignment) > 5
    assert found.attention.shape == (len(found.pieces), len(found.source_pieces))
    np.testing.assert_allclose(found.attention.sum(1), 1, atol=1e-5)


def test_a_prefix_starts_each_line_once(learned):
    short, long = learned.translate(["hund rot", "hund rot baum blau sieht " * 2], prefix="cat")
    assert short.startswith("cat")
    assert long.startswith("cat")
    assert long.endswith("dog red tree blue sees ")


@pytest.mark.parametrize("beam", [1, 5])
def test_glossary_terms_appear_in_every_case(learned, beam):
    glossary = {"hund": "Wolfshund", "rot baum": "red cat tree", "blau": "blue", "katze": "猫 ü"}
    lines = [*SOURCES[:12], "rot baum", "hund", "katze sieht hund rot baum blau " * 3]
    for line, text in zip(lines, learned.translate(lines, glossary=glossary, beam=beam), strict=True):
        for source, target in glossary.items():
            assert target in text or source not in line
        assert "Wolfshund" not in text or "hund" in line


def test_terms_and_protected_spans_take_the_place_of_their_source_but_not_of_a_prefix(learned):
    glossary = {"katze": "Mieze 猫"}
    assert learned.translate(["hund katze baum"], glossary=glossary) == ["dog Mieze 猫 tree"]
    (text,) = learned.translate(["hund katze baum"], glossary=glossary, prefix="dog cat")
    assert text.startswith("dog cat")
    assert "Mieze 猫" in text
    (found,) = best(learned, ["hund https://example.org/a baum"], protect=True)
    assert len(found.source_pieces) < 6
    assert len(found.pieces) == len(found.log_probabilities)
    assert "https://example.org/a" in found.text.split()


def test_a_term_that_the_model_would_choose_changes_nothing(learned):
    assert learned.translate(SOURCES, glossary={"hund": "dog", "rot": "red"}) == TARGETS


def test_protected_spans_are_copied_as_often_as_they_occur():
    translator = translator_of(random_model(longest=60))
    url = "https://example.org/" + "x" * 1500
    lines = ["hund %s rot %s {name}", "ab@example.org", f"katze {url} baum", "hund"]
    texts = translator.translate(lines, protect=True, beam=2, max_ratio=0)
    assert texts[0].count("%s") == 2
    assert "{name}" in texts[0]
    assert texts[1] == "ab@example.org"
    assert url in texts[2].split()
    assert texts[3:] == translator.translate(lines[3:], beam=2, max_ratio=0)


def test_a_tag_is_given_by_option_or_at_the_start_of_a_line_and_reaches_every_part():
    translator = translator_of(random_model(tags=("<a>", "<b>")))
    lines = ["hund", "<b> hund", "<b> ", "<b> " + "rot " * 10]
    default, own, blank, long = best(translator, lines, tag="<a>", attention=True)
    assert default.source_pieces == ["<a>", "▁hund", "</s>"]
    assert own.source_pieces == ["<b>", "▁hund", "</s>"]
    assert {source for source, _ in own.alignment} == {1}
    assert blank.text == ""
    assert long.source_pieces.count("<b>") == long.source_pieces.count("</s>") == 2
    given, typed, other = translator.score(["hund", "<a> hund", "<b> hund"], ["dog"] * 3, tag="<a>")
    assert given == pytest.approx(typed)
    assert given != pytest.approx(other)
    with pytest.raises(UsageError, match="its tags are <a>, <b>"):
        translator.translate([], tag="<c>")


def test_samples_repeat_with_their_seed_however_the_lines_are_grouped(learned):
    lines, options = ["hund rot baum"] * 8, {"sample": True, "temperature": 1.5}
    texts = learned.translate(lines, **options)
    assert len(set(texts)) > 4
    assert learned.translate(lines[5:], first_line=6, **options) == texts[5:]
    assert learned.translate(lines, seed=2, **options) != texts


@pytest.mark.parametrize("fast", [False, True])
def test_new_weights_replace_everything_that_was_kept(fast):
    translator = translator_of(random_model(**LEARNER), fast=fast)
    assert translator.translate(SOURCES[:5]) != TARGETS[:5]
    translator.load_weights(learned_model().network.weights())
    assert translator.translate(SOURCES[:5]) == TARGETS[:5]


def test_the_card_gives_the_default_settings():
    model = learned_model()
    model.card = model.card.model_copy(update={"search": SearchConfig(length_penalty=0)})
    (found,) = best(translator_of(model), ["hund rot"])
    assert found.score == pytest.approx(sum(found.log_probabilities), abs=1e-5)


def test_an_ensemble_needs_one_vocabulary(tmp_path):
    model, other = random_model(), Subwords(learn_subwords(["other words"], 300))
    vocabulary = Vocabulary(other, other)
    save_model(model, tmp_path / "a")
    save_model(TrainedModel(new_network(model.card, vocabulary), vocabulary, model.card), tmp_path / "b")
    with pytest.raises(UsageError, match="different vocabularies"):
        Translator.load(tmp_path / "a", tmp_path / "b", device="cpu")


def test_one_string_is_not_taken_for_its_characters(learned):
    with pytest.raises(UsageError, match="list of lines"):
        learned.translate("hund")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sample": True, "beam": 5}, "--sample cannot be used with --beam"),
        ({"sample": True, "glossary": {"a": "b"}}, "--sample cannot be used with --glossary"),
        ({"top_k": 5}, "--top-k needs --sample"),
        ({"n_best": 3, "beam": 2}, "--n-best 3 cannot be more than --beam 2"),
        ({"beam": 0}, "--beam 0: input should be greater"),
        ({"length_penalty": math.nan}, "--length-penalty nan"),
        ({"baem": 2}, "baem is not a search option"),
        ({"glossary": {"a": " "}}, "glossary entry 'a'"),
        ({"prefix": "dog " * 2000}, "--prefix is longer"),
    ],
)
def test_bad_and_conflicting_options_are_refused_by_name_before_any_line_is_read(learned, options, message):
    with pytest.raises(UsageError, match=message):
        learned.search(iter(()), **options)


def test_n_best_widens_the_models_own_beam(learned):
    (found,) = learned.search(["hund rot"], n_best=8)
    assert len({tuple(one.pieces) for one in found}) == 8


def test_a_term_comes_out_each_time_that_it_goes_in_however_many_there_are():
    translator = translator_of(random_model(longest=100, decoder_layers=1))
    (found,) = best(translator, ["hund rot " * 20], glossary={"hund": "Q"}, beam=1, max_ratio=0)
    assert found.text.count("Q") >= 20
    assert found.pieces.count("</s>") == 2


@pytest.mark.parametrize("value", [None, float("nan"), b"eins", "ei\udcffns"], ids=ascii)
def test_a_line_that_is_not_text_is_named(unbroken, value):
    translator = Translator.load(unbroken)
    for raw in (False, True):
        with pytest.raises(ValueError, match="the input, line 12: "):
            translator.translate(iter(["eins", value]), raw=raw, first_line=11)
    with pytest.raises(ValueError, match="the targets, line 2: "):
        list(translator.score(["eins", "zwei"], ["one", value]))
