import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from runs.analysis import betting
from runs.analysis.paired import difference_interval, holm, sign_flip_p
from runs.analysis.rates import pass_curves, pass_interval, t_quantile

seeded = settings(derandomize=True, deadline=None, max_examples=60)
counts = st.integers(1, 7).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n)))
differences = st.lists(
    st.tuples(counts, counts).map(lambda c: c[0][0] / c[0][1] - c[1][0] / c[1][1]), min_size=1
)


def single_trials(passed, tasks):
    return np.arange(tasks) < passed, np.ones(tasks, int)


def discordant(b_better, a_better, tied=0):
    return np.array([1.0] * b_better + [-1.0] * a_better + [0.0] * tied)


def enumerated_p(values):
    totals = np.array(list(itertools.product([1, -1], repeat=len(values)))) @ values
    return np.mean(np.abs(totals) >= abs(values.sum()) - 1e-9)


def test_the_t_quantile_agrees_with_scipy():
    for freedom in [*range(1, 60), 1000, 100_000]:
        assert t_quantile(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=3e-5)


@pytest.mark.parametrize(("passed", "tasks", "bounds"), [(0, 40, (0, 0.0876)), (80, 100, (0.7112, 0.8666))])
def test_known_intervals(passed, tasks, bounds):
    assert pass_interval(*single_trials(passed, tasks)) == pytest.approx(bounds, abs=5e-5)


@pytest.mark.parametrize(("passed", "tasks"), [(0, 1), (1, 1), (3, 7), (40, 40), (512, 1000)])
def test_with_one_trial_the_interval_is_wilsons(passed, tasks):
    wilson = stats.binomtest(passed, tasks).proportion_ci(method="wilson")
    assert pass_interval(*single_trials(passed, tasks)) == pytest.approx(tuple(wilson))


def test_repeating_the_same_result_five_times_narrows_nothing():
    passes, trials = single_trials(20, 40)
    assert pass_interval(passes * 5, trials * 5) == pytest.approx(pass_interval(passes, trials))


def test_trials_that_vary_within_tasks_narrow_the_interval():
    passes, trials = np.array([1, 2, 3, 4] * 10), np.full(40, 5)
    size = 0.25 / (np.var(passes / 5, ddof=1) / 40) * (stats.norm.ppf(0.975) / stats.t.ppf(0.975, 39)) ** 2
    low, high = pass_interval(passes, trials)
    assert (high - low) / 2 == pytest.approx(1.959964 * 0.5 / np.sqrt(size + 1.959964**2))


@seeded
@given(st.lists(counts, min_size=1))
def test_an_interval_holds_its_rate_and_has_width(tasks):
    passes, trials = np.array(tasks).T
    low, high = pass_interval(passes, trials)
    assert 0 <= low <= passes.sum() / trials.sum() <= high <= 1
    assert low < high


def test_no_tasks_give_no_figures():
    none = np.array([], int)
    assert pass_interval(none, none) is None
    assert pass_curves(none, none) == ({}, {})


@seeded
@given(st.lists(counts, min_size=1, max_size=6))
def test_pass_at_k_is_the_share_of_draws_that_pass(tasks):
    any_of, all_of = pass_curves(*np.array(tasks).T)
    assert list(any_of) == list(range(1, max(n for _, n in tasks) + 1))
    for k in any_of:
        draws = [list(itertools.combinations(np.arange(n) < c, k)) for c, n in tasks if n >= k]
        assert any_of[k] == pytest.approx(np.mean([np.any(task, axis=1).mean() for task in draws]))
        assert all_of[k] == pytest.approx(np.mean([np.all(task, axis=1).mean() for task in draws]))


def test_k_stops_at_ten():
    assert max(pass_curves(np.array([500]), np.array([1000]))[0]) == 10


@pytest.mark.parametrize(("b", "a"), [(9, 5), (6, 0), (1, 0), (7, 7), (300, 100), (50_400, 49_600)])
def test_with_one_trial_the_test_is_mcnemars(b, a):
    assert sign_flip_p(discordant(b, a, 20)) == pytest.approx(stats.binomtest(b, a + b).pvalue, rel=1e-6)


@seeded
@given(differences.filter(lambda values: len(values) <= 11))
def test_the_sign_flip_test_is_exact(values):
    assert sign_flip_p(np.array(values)) == pytest.approx(enumerated_p(np.array(values)), abs=1e-9)


def test_few_scores_of_any_size_are_enumerated():
    values = np.random.default_rng(0).normal(0.1, 0.3, 12)
    assert sign_flip_p(values) == pytest.approx(enumerated_p(values))


@pytest.mark.parametrize("step", [0.2, 1e-7])
def test_many_tasks_agree_with_scipys_permutation_test(step):
    values = (np.random.default_rng(3).normal(0.03, 0.3, 300) / step).round() * step
    expected = stats.permutation_test((values,), np.sum, permutation_type="samples", rng=0).pvalue
    assert 0.01 < expected < 0.5
    assert sign_flip_p(values) == pytest.approx(expected, abs=0.02)
    assert sign_flip_p(values) == sign_flip_p(values)


def test_a_sampled_p_value_can_be_small_enough_for_many_comparisons():
    assert sign_flip_p(np.random.default_rng(0).uniform(0, 1, 100)) < 1e-9


def test_the_known_interval_on_a_difference():
    assert difference_interval(discordant(9, 5, 86), 0.424) == pytest.approx((-0.04, 0.12), abs=0.005)


def test_the_interval_stays_open_when_no_task_differs():
    low, high = difference_interval(np.zeros(40), 1.0)
    assert low == -high < -0.05


@seeded
@given(differences, st.integers(1, 4))
def test_the_interval_never_contradicts_the_test(values, copies):
    values = np.tile(values, copies)
    p = sign_flip_p(values)
    low, high = difference_interval(values, p)
    assert -1 <= low <= values.mean() <= high <= 1
    assert (low <= 0 <= high) == (p >= 0.05)


def test_a_small_steady_lead_has_an_interval_above_zero():
    values = np.array([0.2] * 7 + [0.0] * 33)
    assert difference_interval(values, sign_flip_p(values))[0] > 0


def test_holm():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.6, 0.9]) == [1, 1]
    assert holm([]) == []


def test_the_bets_are_fair_between_equal_models():
    every_run = itertools.product([1.0, -1.0], repeat=8)
    assert np.mean([betting.wealth(np.array(run))[-1] for run in every_run]) == pytest.approx(1)


@seeded
@given(differences, st.integers(1, 6))
def test_the_anytime_interval_leaves_out_zero_exactly_when_the_bets_have_won(values, copies):
    values = np.tile(values, copies)
    low, high = betting.confidence_bounds(values)
    assert (low <= 0 <= high) == (betting.wealth(values)[-1] < betting.DECISIVE)


def test_wealth_stays_finite_over_a_long_streak():
    assert np.isfinite(betting.wealth(np.ones(50_000))).all()
