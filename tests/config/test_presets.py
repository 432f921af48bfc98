import pytest

from nmt.config.presets import PRESETS, TextSize, choose_settings
from nmt.config.schema import Config


@pytest.mark.parametrize("device", PRESETS)
def test_every_corpus_size_gets_valid_settings_that_grow_with_it(device):
    configs = [
        Config(**choose_settings(TextSize(pairs, 15, 90), device))
        for pairs in (1, 2_000, 29_000, 133_000, 10**9)
    ]
    for sizes in [c.vocab.size for c in configs], [c.model.width for c in configs]:
        assert sizes == sorted(sizes) and sizes[0] < sizes[-1]
    assert configs[0].model.dropout > configs[-1].model.dropout


@pytest.mark.parametrize("device", PRESETS)
def test_words_get_valid_settings_of_their_own_that_blank_no_character(device):
    configs = [
        Config(**choose_settings(TextSize(pairs, 15, 90), device, for_words=True))
        for pairs in (1, 8_000, 10**9)
    ]
    steps = [config.training.steps for config in configs]
    assert steps == sorted(set(steps)) and not any(config.model.word_dropout for config in configs)


@pytest.mark.parametrize("device", PRESETS)
def test_long_sentences_count_as_more_text_and_get_a_calmer_rate(device):
    sizes = TextSize(3000, 15, 90), TextSize(30_000, 15, 90), TextSize(7500, 60, 90)
    few, many, long = (Config(**choose_settings(text, device)) for text in sizes)
    assert long.vocab == many.vocab != few.vocab
    assert long.optimizer.learning_rate < many.optimizer.learning_rate


def test_a_large_alphabet_gets_a_larger_vocabulary():
    latin, chinese = (
        choose_settings(TextSize(9000, 15, size), "cpu")["vocab"]["size"] for size in (90, 2500)
    )
    assert chinese >= latin + 2 * 2500
