import itertools
import math
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from nmt import RunError
from nmt.backends.native.engine import MAX_BEAM, MAX_TERMS, NativeSearch, PackedModel
from nmt.backends.native.library import load_library
from nmt.search.hypotheses import SearchTask, Term
from nmt.search.options import NEW_WORD_MARGIN, SHORTLIST_MARGIN
from nmt.text.repetition import Limits
from nmt.text.special import EOS
from tests.backends.native.helpers import Case, DrawnShortlist, assert_same_results, plain_results
from tests.search.helpers import assert_same_hypotheses, options_of

SEEDS = [*range(8), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(8, 60))]


@pytest.mark.parametrize("seed", SEEDS)
def test_the_engine_finds_what_the_plain_search_does(library, seed):
    case = Case(seed)
    assert_same_results(case.results(case.native(library)), plain_results(seed))


@pytest.mark.parametrize("seed", range(4))
def test_the_engine_keeps_to_limits_as_the_plain_search_does(library, seed):
    case = Case(seed)
    case.options = options_of(beam=3, n_best=2, max_ratio=1)
    free = case.results(case.native(library))
    kinds = [Limits(twice=3), Limits(thrice=2), Limits(stutter=True), Limits(4, 2, True, shortest=9)]
    for tasks in (case.tasks, case.tasks_with_terms):
        tasks[:] = [task._replace(limits=kinds[(seed + at) % 4]) for at, task in enumerate(tasks)]
    found = case.results(case.native(library))
    assert_same_results(found, case.results(case.plain()))
    assert [best[0].tokens for best in found[0]] != [best[0].tokens for best in free[0]]


@pytest.mark.parametrize("seed", range(3))
def test_given_translations_get_the_plain_networks_probabilities(library, seed):
    case = Case(seed)
    size, rng = len(case.vocabulary.target), case.rng
    stems = [rng.choices(range(EOS + 1, size), k=6) for _ in case.tasks]
    targets = [
        [
            stem[: rng.randint(0, 6)] + rng.choices(range(EOS + 1, size), k=rng.randint(1, 3))
            for _ in range(count)
        ]
        for stem, count in zip(stems, itertools.cycle([60, 0, 1, 7]))
    ]
    found, expected = (engine.force(case.tasks, targets) for engine in (case.native(library), case.plain()))
    assert [len(each) for own in found for each in own] == [len(ids) + 1 for own in targets for ids in own]
    np.testing.assert_allclose(*(np.concatenate(sum(each, [])) for each in (found, expected)), atol=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_an_ensemble_of_different_shapes_is_the_plain_one(library, seed):
    case = Case(seed)
    others = [case.other_member(seed + at) for at in range(1, 2 + seed % 2)]
    shortlist = DrawnShortlist(case) if seed > 1 else None
    members = [each.native(library, shortlist=shortlist) for each in others]
    native = case.native(library, shortlist=shortlist, others=members)
    plain = case.plain(shortlist=shortlist, others=others)
    assert_same_results(found := case.results(native), case.results(plain))
    assert found[0] != case.results(case.native(library, shortlist=shortlist))[0]
    targets = [[each.tokens for each in n_best] for n_best in found[0][: len(case.tasks)]]
    forced = (np.concatenate(sum(engine.force(case.tasks, targets), [])) for engine in (native, plain))
    np.testing.assert_allclose(*forced, atol=1e-3)


@pytest.mark.parametrize(
    "how",
    [{}, {"temperature": 0.5}, {"top_k": 4}, {"top_p": 0.6}, {"top_k": 9, "top_p": 0.8, "no_repeat": 2}],
)
def test_the_engine_draws_the_plain_samplers_pieces(library, how):
    case = Case(len(str(how)))
    tasks = [task._replace(seed=(at, 0)) for at, task in enumerate(case.tasks)]
    options = options_of(sample=True, n_best=7, seed=3, max_ratio=0.5, **how)
    found, expected = (engine.search(tasks, options) for engine in (case.native(library), case.plain()))
    assert all(len(n_best) == 7 for n_best in found) and len({(*each.tokens,) for each in found[0]}) > 1
    # A random number that lies within rounding of a border may fall on either side.
    same = [
        at
        for at, own in enumerate(found)
        if [each.tokens for each in own] == [e.tokens for e in expected[at]]
    ]
    assert len(same) >= max(len(tasks) - 1, 1)
    assert_same_hypotheses([found[at] for at in same], [expected[at] for at in same])


@pytest.mark.parametrize("seed", [1, 2, 4])
def test_the_margin_is_the_plain_searchs(seed):
    case = Case(seed)
    case.options = options_of(beam=5, max_ratio=0.5)
    native = case.native(load_library())
    without = case.results(native)
    native._fast = True  # its weights stay fp32
    found = case.results(native)
    assert_same_results(found, case.results(case.plain(fast=True)))
    assert found[0] != without[0]


def test_a_sentence_with_a_new_word_gets_the_wider_margin(monkeypatch):
    case = Case(2)
    case.tasks, options = [case.task() for _ in range(16)], options_of(beam=5, max_ratio=0.5)
    shortlist = DrawnShortlist(case)
    native, plain = case.native(load_library(), shortlist=shortlist), case.plain(True, shortlist)
    native._fast = True
    found = native.search(case.tasks, options)
    monkeypatch.setattr("nmt.search.stepped.margin_of", lambda *_: SHORTLIST_MARGIN)
    narrow = plain.search(case.tasks, options)
    monkeypatch.setattr("nmt.search.stepped.margin_of", lambda *_: NEW_WORD_MARGIN)
    wide = plain.search(case.tasks, options)
    is_new = [shortlist.own(task) is None for task in case.tasks]
    assert_same_hypotheses(found, [(wide if new else narrow)[row] for row, new in enumerate(is_new)])
    changed = [row for row in range(len(wide)) if narrow[row][0].tokens != wide[row][0].tokens]
    assert {is_new[row] for row in changed} == {False, True}


@pytest.mark.parametrize("seed", [0, 5])
def test_a_shortlist_is_the_plain_search_without_the_other_pieces(library, seed):
    case = Case(seed)
    shortlist = DrawnShortlist(case)
    found = case.results(case.native(library, shortlist=shortlist))
    assert_same_results(found, case.results(case.plain(shortlist=shortlist)))
    assert found[0] != case.results(case.native(library))[0]


@pytest.mark.parametrize("seed", range(3))
def test_int8_gives_nearly_the_plain_probabilities(library, seed):
    case = Case(seed)
    exact = [best[0] for best in plain_results(seed)[0][: len(case.tasks)]]
    forced = [task._replace(prefix=each.tokens) for task, each in zip(case.tasks, exact, strict=True)]
    found = case.native(library, fast=True).search(forced, options_of(beam=1, max_ratio=0))
    errors = np.concatenate(
        [
            np.subtract(one.log_probabilities[:-1], other.log_probabilities[: len(one.tokens)])
            for one, (other,) in zip(exact, found, strict=True)
        ]
    )
    assert 1e-4 < np.abs(errors).mean() < 0.15


@pytest.mark.parametrize("fast", [False, True])
def test_a_result_does_not_depend_on_its_batch_or_thread_even_by_rounding(library, fast, monkeypatch):
    case = Case(7)
    native = case.native(library, fast=fast, shortlist=DrawnShortlist(case))
    monkeypatch.setattr("nmt.backends.native.engine.cpu_threads", lambda: 3)
    tasks = [case.task() for _ in range(120)]
    with ThreadPoolExecutor(3) as pool:
        alone = list(pool.map(lambda task: native.search([task], case.options)[0], tasks))
    assert native.search(tasks, case.options) == alone


def huge_keys(case):
    case.network.decoder.attention.keys.weight *= 100


def huge_queries(case):
    case.network.decoder.attention.query_weight *= 300


def widest_beam(case):
    case.options, case.tasks = options_of(beam=MAX_BEAM, n_best=3, max_ratio=0), case.tasks[:1]
    case.tasks_with_terms = case.tasks_with_terms[:1]


def long_and_empty_sources(case):
    case.tasks = [SearchTask(case.rng.choices(range(4, 99), k=length)) for length in (0, 1023, 1)]


def most_terms(case):
    terms = tuple(Term((10 + at,), at, at + 1) for at in range(MAX_TERMS))
    case.tasks_with_terms = [SearchTask([*range(50, 50 + MAX_TERMS)], (), terms)]


@pytest.mark.parametrize(
    "extreme",
    [
        huge_keys,
        huge_queries,
        long_and_empty_sources,
        most_terms,
        pytest.param(widest_beam, marks=pytest.mark.slow),
    ],
)
def test_the_engine_agrees_at_the_extremes(extreme):
    case = Case(2, width=10, heads=1, coverage=False, encoder_layers=1, decoder_layers=1)
    case.options = options_of(beam=2, max_ratio=0)
    with torch.no_grad():
        extreme(case)
    assert_same_results(case.results(case.native(load_library())), case.results(case.plain()))


def test_a_search_with_a_term_replaced_for_one_piece_has_room_for_all_of_it(library):
    case = Case(4)
    case.network.output_table.data[EOS] = 0  # it runs to the cap
    tasks, options = [SearchTask([9, 8], (), (Term((*range(10, 22),), 0, 2),))], options_of(max_ratio=0)
    assert_same_hypotheses(case.native(library).search(tasks, options), case.plain().search(tasks, options))


@pytest.mark.parametrize(
    "task",
    [
        SearchTask([-1]),
        SearchTask([10**6]),
        SearchTask([5], [10**6]),
        SearchTask([5], [5] * 2**15),
        SearchTask([5], (), (Term((-1,), 0, 1),)),
        SearchTask([5], (), (Term((), 0, 1),)),
        SearchTask([5], (), (Term((5,), 0, 1),) * (MAX_TERMS + 1)),
    ],
)
def test_a_task_that_c_cannot_take_never_reaches_it(task, monkeypatch):
    native = Case(0).native(load_library())
    monkeypatch.setattr(PackedModel, "run", lambda *_: pytest.fail("C was called"))
    with pytest.raises(ValueError):
        native.search([task], options_of())


def test_a_term_whose_span_is_outside_its_source_is_still_placed(library):
    tasks = [
        SearchTask([5, 6], (), (Term((7,), start, end),)) for start, end in [(-9, 10**6), (2, 0), (9, 12)]
    ]
    assert all(7 in best.tokens for (best,) in Case(0).native(library).search(tasks, options_of()))


def test_a_shortlist_outside_the_vocabulary_is_refused():
    case = Case(0)
    shortlist = DrawnShortlist(case)
    shortlist.own = lambda task: [len(case.vocabulary.target)]
    with pytest.raises(ValueError, match="outside the vocabulary"):
        case.native(load_library(), shortlist=shortlist).search(case.tasks, case.options)
    for common in ({0, 1, 2, 3, len(case.vocabulary.target)}, {-1, 0, 1, 2, 3}, {5}):
        shortlist.common = common
        with pytest.raises(ValueError, match="a shortlist holds"):
            case.native(load_library(), shortlist=shortlist)


def test_every_weight_is_needed_in_its_own_shape():
    case = Case(0, bridge=True, coverage=True, tie_embeddings=False, encoder_norm=True, decoder_layers=2)
    weights, native = case.weights(), case.native(load_library())
    for name, weight in weights.items():
        others = {key: value for key, value in weights.items() if key != name}
        for damaged in (others, others | {name: weight[..., :-1]}, others | {name: weight[None]}):
            with pytest.raises(ValueError, match=f"{name} must have the shape"):
                native.load_weights(damaged)
    with pytest.raises(ValueError, match="extra is no weight"):
        native.load_weights(weights | {"extra": np.zeros(1)})


@pytest.mark.parametrize("fast", [pytest.param(False, marks=pytest.mark.slow), True])
def test_weights_that_are_no_numbers_give_an_error_or_a_well_formed_result(library, fast):
    case, refused = Case(8, width=18, heads=1, bridge=True, encoder_layers=1, decoder_layers=2), set()
    case.tasks, shortlist = case.tasks[:2], DrawnShortlist(case)
    for name, weight in case.weights().items():
        for value in (math.nan, math.inf, -3e38):
            weights = case.weights() | {name: np.where(weight == weight.max(), value, weight)}
            weights[name] = np.full_like(weight, value) if math.isnan(value) else weights[name]
            native = NativeSearch(library, weights, case.network.config, case.vocabulary, fast, shortlist)
            try:
                found, _ = case.results(native)
            except RunError:
                refused.add((name, str(value)))
                continue
            for best in sum(found, []):
                assert math.isfinite(best.score)
                assert all(EOS < piece < len(case.vocabulary.target) for piece in best.tokens)
    assert refused >= {(name, "nan") for name in case.weights()}


@pytest.mark.parametrize("lines", [1, 50])
def test_ctrl_c_stops_a_search_inside_c(lines, monkeypatch):
    """The thread that sends the signal can run only because C has let go of the GIL."""
    case, stopped, run = Case(0, width=128, heads=1), [], PackedModel.run
    native = case.native(load_library())

    def interrupted(model, function, stop, *arrays):
        if not stopped:
            threading.Timer(0.05, signal.pthread_kill, [threading.main_thread().ident, signal.SIGINT]).start()
        run(model, function, stop, *arrays)
        stopped.append(bool(stop[0]) and not arrays[-4].any())  # it had found nothing yet

    monkeypatch.setattr(PackedModel, "run", interrupted)
    with pytest.raises(KeyboardInterrupt):
        native.search([SearchTask([5] * 1000, [5] * 20_000)] * lines, options_of(beam=MAX_BEAM))
    assert stopped and all(stopped)
