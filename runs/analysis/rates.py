"""Statistics of one model. The task is the sampling unit, so each function takes counts per task."""

import math

import numpy as np

Bounds = tuple[float, float]
Z = 1.959963984540054
MAX_K = 10
_T_FEW = (12.706204736, 4.302652730, 3.182446305, 2.776445105, 2.570581836, 2.446911851)


def t_quantile(freedom: int) -> float:
    """The 97.5% point of Student's t (Abramowitz and Stegun, 26.7.5), without scipy's start-up time."""
    if freedom <= len(_T_FEW):
        return _T_FEW[freedom - 1]
    terms = (
        (Z**3 + Z) / 4,
        (5 * Z**5 + 16 * Z**3 + 3 * Z) / 96,
        (3 * Z**7 + 19 * Z**5 + 17 * Z**3 - 15 * Z) / 384,
        (79 * Z**9 + 776 * Z**7 + 1482 * Z**5 - 1920 * Z**3 - 945 * Z) / 92160,
    )
    return Z + sum(term / freedom**power for power, term in enumerate(terms, 1))


def pass_interval(passes: np.ndarray, trials: np.ndarray) -> Bounds | None:
    """Wilson's 95% interval, on the effective sample size of Korn and Graubard (1998)."""
    tasks, rollouts = len(trials), float(trials.sum())
    if not tasks:
        return None
    rate = float(passes.sum()) / rollouts
    spread = float(np.square(passes - rate * trials).sum())
    size = float(tasks)
    if spread > 1e-12:
        variance = tasks / (tasks - 1) * spread / rollouts**2
        size = min(max(rate * (1 - rate) / variance * (Z / t_quantile(tasks - 1)) ** 2, tasks), rollouts)
    centre = (rate + Z**2 / (2 * size)) / (1 + Z**2 / size)
    half = Z * math.sqrt(rate * (1 - rate) / size + Z**2 / (4 * size**2)) / (1 + Z**2 / size)
    return (centre - half if rate > 0 else 0.0), (centre + half if rate < 1 else 1.0)


def pass_curves(passes: np.ndarray, trials: np.ndarray) -> tuple[dict[int, float], dict[int, float]]:
    """pass@k (Chen et al., 2021) and pass^k (Yao et al., 2024), each over the tasks with k trials or more."""
    any_of, all_of = {}, {}
    base = int(trials.max(initial=0)) + 1
    codes, weights = np.unique(trials * base + passes, return_counts=True)
    kinds = [
        (*divmod(code, base), weight) for code, weight in zip(codes.tolist(), weights.tolist(), strict=True)
    ]
    for k in range(1, min(base, MAX_K + 1)):
        kinds = [(n, c, weight) for n, c, weight in kinds if n >= k]
        tasks = sum(weight for _, _, weight in kinds)
        shares = [(n, c, weight, math.comb(n, k)) for n, c, weight in kinds]
        any_of[k] = sum(w * (ways - math.comb(n - c, k)) / ways for n, c, w, ways in shares) / tasks
        all_of[k] = sum(w * math.comb(c, k) / ways for _, c, w, ways in shares) / tasks
    return any_of, all_of
