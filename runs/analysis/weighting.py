"""Figures in which each task weighs the same, for results whose tasks had different numbers of trials."""

from dataclasses import replace

import numpy as np

from runs.analysis.cache import Arrays
from runs.analysis.rates import Bounds, pass_interval
from runs.analysis.summary import Figures, figures_of, per_task


def even_rate(passes: np.ndarray, trials: np.ndarray) -> tuple[float, Bounds | None]:
    """The mean of the tasks' pass rates, and its interval."""
    rates = passes / trials
    # The mean is as noisy as if every task had had the harmonic mean of the trials.
    each = 1 / float((1 / trials).mean())
    return float(rates.mean()), pass_interval(rates * each, np.full(len(trials), each))


def even_figures(columns: Arrays, rows: np.ndarray) -> Figures:
    """Rates, costs and times weigh tasks equally. Counts, totals and metrics stay those of the rollouts."""
    plain, task = figures_of(columns, rows), columns["task"][rows]
    passed, errored = columns["passed"][rows], columns["error"][rows] != 0
    tasks, passes, trials = per_task(task, passed)
    if trials.min() == trials.max():
        return plain
    weights = 1 / trials[np.searchsorted(tasks, task)]

    def mean(values: np.ndarray, among: np.ndarray | slice = slice(None)) -> float | None:
        return float(np.average(values[among], weights=weights[among])) if weights[among].size else None

    rate, interval = even_rate(passes, trials)
    cost = None if plain.cost_per_rollout is None else mean(columns["cost"][rows])
    seconds = columns["seconds"][rows]
    p50 = p95 = None
    if (timed := ~np.isnan(seconds)).any():
        p50, p95 = np.percentile(
            seconds[timed], [50, 95], weights=weights[timed], method="inverted_cdf"
        ).tolist()
    return replace(
        plain,
        exact_match=rate,
        exact_match_interval=interval,
        exact_match_completed=mean(passed, ~errored),
        error_rate=mean(errored),
        mean_score=mean(np.nan_to_num(columns["score"][rows])),
        cost_per_rollout=cost,
        cost_per_pass=cost / rate if cost is not None and rate else None,
        tokens_per_rollout=None if plain.tokens_per_rollout is None else mean(columns["tokens"][rows]),
        seconds_mean=mean(seconds, timed),
        seconds_p50=p50,
        seconds_p95=p95,
        turns_mean=mean(columns["turns"][rows]),
    )
