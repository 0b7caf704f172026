"""Seeded, so each figure is the same every time. `pytest -m long` runs ten times as many."""

import numpy as np
import pytest

from benchmarks import simulations
from benchmarks.simulations import DIFFICULTIES, paired_runs
from runs.analysis.estimate import detectable_gap

sizes = pytest.mark.parametrize("runs", [500, pytest.param(5000, marks=pytest.mark.long)])
COIN_TOSSES = (500, 500)


@sizes
def test_the_interval_on_exact_match_covers_the_truth(runs):
    assert min(simulations.coverage(4 * runs, 40, 5, beta) for beta in DIFFICULTIES) >= 0.93


@sizes
def test_equal_models_are_seldom_told_apart(runs):
    results = [simulations.fixed_sample(paired_runs(runs, 40, 5, beta, 0), 0) for beta in DIFFICULTIES]
    assert 0 < np.mean([decided for decided, _ in results]) <= 0.05


@sizes
@pytest.mark.parametrize("gap", [0.02, 0.25])
def test_the_interval_on_a_difference_covers_the_truth(runs, gap):
    for beta in [(1, 1), (0.3, 0.3), (0.2, 1.8)]:
        assert simulations.fixed_sample(paired_runs(runs, 40, 5, beta, gap), gap)[1] >= 0.93


@sizes
@pytest.mark.parametrize("beta", [(1, 1), COIN_TOSSES])
def test_a_gap_of_25_points_is_decided_in_a_third_of_200_tasks(runs, beta):
    differences = paired_runs(runs, 200, 1, beta, 0.25)
    assert np.median(simulations.stops(differences)) <= 200 / 3
    assert simulations.stopped_coverage(differences[: runs // 5], 0.25) >= 0.95


@sizes
@pytest.mark.parametrize("trials", [1, 5])
def test_looking_after_every_task_seldom_tells_equal_models_apart(runs, trials):
    assert np.isfinite(simulations.stops(paired_runs(2 * runs, 200, trials, COIN_TOSSES, 0))).mean() <= 0.05


@sizes
@pytest.mark.parametrize(("trials", "points"), [(1, 30), (5, 19)])
def test_the_gap_that_the_estimate_promises_is_found(runs, trials, points):
    gap = detectable_gap(40, trials)
    assert round(100 * gap) == points
    assert simulations.fixed_sample(paired_runs(runs, 40, trials, (1, 1), gap), gap)[0] >= 0.75


@sizes
def test_the_advised_number_of_tasks_usually_decides(runs):
    assert 0.7 < simulations.advised_power(runs, 1, 0.1) < 0.9
