import numpy as np
import pytest

from nmt.arrays.ragged import Ragged
from nmt.phrases.language_model import END, RESERVED, START, LanguageModel

WORDS = 12


def lines_of(count, seed):
    rng = np.random.default_rng(seed)
    return [(RESERVED + rng.geometric(0.4, rng.integers(7)).clip(max=7)).tolist() for _ in range(count)]


@pytest.fixture(params=[None, np.arange(80)], ids=["whole", "pruned"])
def model(request):
    return LanguageModel.learn(Ragged.of(lines_of(80, 0)), WORDS, request.param)


def test_the_probabilities_after_every_context_sum_to_one(model):
    assert model.is_sound(WORDS)
    for state in set(model.states.tolist()):
        assert sum(np.exp(model.step(state, word)[0]) for word in range(WORDS)) == pytest.approx(1, abs=1e-5)


def test_whole_sentences_score_as_their_steps_do(model):
    lines, expected = lines_of(30, 1), []
    for line in lines:
        state, total = int(model.states[START + 1]), 0
        for word in [*line, END]:
            log_probability, state = model.step(state, word)
            total += log_probability
        expected.append(total)
    np.testing.assert_allclose(model.score(Ragged.of(lines)), expected, atol=1e-4)


def test_a_seen_order_is_likelier_than_another():
    model = LanguageModel.learn(Ragged.of([[4, 5, 6, 7]] * 3 + [[7, 4]]), 8)
    seen, other = model.score(Ragged.of([[4, 5, 6, 7], [4, 6, 5, 7]]))
    assert seen > other + 3
