import pytest

from nmt.config.presets import PRESETS, choose_settings
from nmt.config.schema import Config


@pytest.mark.parametrize("device", PRESETS)
def test_every_corpus_size_gets_valid_settings_that_grow_with_it(device):
    configs = [Config(**choose_settings(pairs, device)) for pairs in (1, 2_000, 29_000, 133_000, 10**9)]
    for sizes in [c.vocab.size for c in configs], [c.model.width for c in configs]:
        assert sizes == sorted(sizes) and sizes[0] < sizes[-1]
    assert configs[0].model.dropout > configs[-1].model.dropout


@pytest.mark.parametrize("device", PRESETS)
def test_words_get_valid_settings_of_their_own_that_blank_no_character(device):
    configs = [Config(**choose_settings(pairs, device, for_words=True)) for pairs in (1, 8_000, 10**9)]
    steps = [config.training.steps for config in configs]
    assert steps == sorted(set(steps)) and not any(config.model.word_dropout for config in configs)
