"""Seeded simulations of the statistics: how often intervals cover the truth, and verdicts are false.

    python benchmarks/simulations.py [RUNS]

The tests run the same functions with fewer runs.
"""

import sys
from collections.abc import Iterator

import numpy as np

from runs.analysis import betting
from runs.analysis.paired import ALPHA, difference_interval, sign_flip_p, tasks_to_detect
from runs.analysis.rates import pass_interval

# Beta distributions of the chance that a task is passed: even, all-or-nothing, alike, hard and easy.
DIFFICULTIES = [(1, 1), (0.3, 0.3), (5, 5), (1, 4), (4, 1), (0.2, 1.8), (9, 0.5)]
Beta = tuple[float, float]


def coverage(runs: int, tasks: int, trials: int, beta: Beta) -> float:
    """How often the interval on exact match holds the true rate."""
    random, truth = np.random.default_rng(1), beta[0] / sum(beta)
    passes = random.binomial(trials, random.beta(*beta, (runs, tasks)))
    bounds = np.array([pass_interval(row, np.full(tasks, trials)) for row in passes])
    return float(np.mean((bounds[:, 0] <= truth) & (truth <= bounds[:, 1])))


def paired_runs(
    runs: int, tasks: int, trials: int, beta: Beta, gap: float, shared: float = 0.7
) -> np.ndarray:
    """Each run's differences per task. B finds a `shared` part of the tasks just as hard as A does.

    B then closes the same part of what it would miss on every task, so that its true lead is `gap`.
    """
    random = np.random.default_rng(2)
    a, own = random.beta(*beta, (2, runs, tasks))
    b = np.where(random.random((runs, tasks)) < shared, a, own)
    b += (1 - b) * gap / (beta[1] / sum(beta))
    return (random.binomial(trials, b) - random.binomial(trials, a)) / trials


def fixed_sample(differences: np.ndarray, gap: float) -> tuple[float, float]:
    """The share of runs with a verdict, and the share whose interval holds the true gap."""
    p_values = np.array([sign_flip_p(row) for row in differences])
    bounds = np.array([difference_interval(row, p) for row, p in zip(differences, p_values, strict=True)])
    return float(np.mean(p_values < ALPHA)), float(np.mean((bounds[:, 0] <= gap) & (gap <= bounds[:, 1])))


def stops(differences: np.ndarray) -> np.ndarray:
    """After how many tasks each run was decided. Infinite where it never was."""
    return np.array([betting.first_decisive(betting.wealth(row)) or np.inf for row in differences])


def stopped_coverage(differences: np.ndarray, gap: float) -> float:
    """How often the anytime-valid interval holds the true gap, taken where the run stopped."""
    ends = np.minimum(stops(differences), differences.shape[1]).astype(int)
    bounds = np.array(
        [betting.confidence_bounds(row[:end]) for row, end in zip(differences, ends, strict=True)]
    )
    return float(np.mean((bounds[:, 0] <= gap) & (gap <= bounds[:, 1])))


def advised_power(runs: int, trials: int, gap: float) -> float:
    """How often a run of the size that "more tasks" advises is decided, where the gap is real."""
    tasks = tasks_to_detect(paired_runs(1, 100_000, trials, (1, 1), gap)[0], gap)
    return fixed_sample(paired_runs(runs, tasks, trials, (1, 1), gap), gap)[0]


def gaps_for(beta: Beta) -> list[float]:
    return [gap for gap in (0, 0.02, 0.1, 0.25) if gap < beta[1] / sum(beta)]


def _lines(runs: int) -> Iterator[str]:
    def span(values: list[float]) -> str:
        return f"{min(values):.1%} to {max(values):.1%}"

    yield "| Tasks × trials | Exact match covered | Difference covered | False verdicts |"
    yield "|---|---|---|---|"
    for tasks, trials in [(10, 5), (40, 1), (40, 5), (200, 5)]:
        results = [
            (gap, *fixed_sample(paired_runs(runs, tasks, trials, beta, gap), gap))
            for beta in DIFFICULTIES
            for gap in gaps_for(beta)
        ]
        rates = [coverage(runs, tasks, trials, beta) for beta in DIFFICULTIES]
        covered, false = [held for _, _, held in results], [decided for gap, decided, _ in results if not gap]
        yield f"| {tasks} × {trials} | {span(rates)} | {span(covered)} | {span(false)} |"

    yield "\n| Trials | Median tasks to decide 25 points | Interval covers | False verdicts |"
    yield "|---|---|---|---|"
    for trials in (1, 5):
        apart = [
            paired_runs(runs, 200, trials, beta, 0.25) for beta in DIFFICULTIES if 0.25 in gaps_for(beta)
        ]
        medians = [np.median(stops(differences)) for differences in apart]
        covered = [stopped_coverage(differences[: runs // 5], 0.25) for differences in apart]
        false = [np.isfinite(stops(paired_runs(runs, 200, trials, beta, 0))).mean() for beta in DIFFICULTIES]
        yield f"| {trials} | {min(medians):.0f} to {max(medians):.0f} | {span(covered)} | {span(false)} |"

    yield ""
    for trials, gap in [(1, 0.3), (5, 0.19)]:
        found = fixed_sample(paired_runs(runs, 40, trials, (1, 1), gap), gap)[0]
        yield f"40 tasks × {trials} find a gap of {100 * gap:.0f} points in {found:.0%} of runs."
        found = advised_power(runs, trials, 0.1)
        yield f"The advised number of tasks × {trials} finds a gap of 10 points in {found:.0%} of runs."


if __name__ == "__main__":
    for line in _lines(int(sys.argv[1]) if len(sys.argv) > 1 else 5000):
        print(line, flush=True)
