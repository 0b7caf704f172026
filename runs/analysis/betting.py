"""A paired test that may be looked at after every task (Waudby-Smith and Ramdas, 2024).

Gamblers stake fixed shares of their wealth on each task's difference, half of them on each side. Between
equal models the game is fair, so by Ville's inequality their mean wealth reaches 20 in at most 5% of runs.
"""

import numpy as np

from runs.analysis.paired import ALPHA
from runs.analysis.rates import Bounds

# The best stake is about the gap over the mean squared difference. The small ones serve long, close runs.
_STAKES = np.array([0.03, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.95])
_WEIGHTS = np.array([0.03, 0.05, 0.09, 0.17, 0.22, 0.2, 0.14, 0.1]) / 2
_LOG_CAP = 600.0
DECISIVE = 1 / ALPHA


def wealth(differences: np.ndarray) -> np.ndarray:
    """The gamblers' mean wealth after each task. Its inverse is a p-value."""
    values, index = np.unique(differences, return_inverse=True)
    total = np.zeros(len(differences))
    for stake, weight in zip([*_STAKES, *-_STAKES], [*_WEIGHTS, *_WEIGHTS], strict=True):
        total += weight * np.exp(np.cumsum(np.log1p(stake * values)[index]).clip(-_LOG_CAP, _LOG_CAP))
    return total


def first_decisive(path: np.ndarray) -> int | None:
    """After how many tasks this path of wealth first reached the threshold."""
    reached = np.flatnonzero(path >= DECISIVE)
    return int(reached[0]) + 1 if len(reached) else None


def confidence_bounds(differences: np.ndarray) -> Bounds:
    """The mean differences that the same bets do not reject. It holds wherever the run stopped."""
    values, counts = np.unique(differences, return_counts=True)

    def rejects(mean: float) -> bool:
        # Stakes shrink or grow with the room that is left, so that no gambler can go broke.
        stakes = np.concatenate([_STAKES / (1 + mean), -_STAKES / (1 - mean)])
        logs = np.log1p(np.outer(stakes, values - mean)) @ counts
        return bool(np.tile(_WEIGHTS, 2) @ np.exp(logs.clip(-_LOG_CAP, _LOG_CAP)) >= DECISIVE)

    def edge(outside: float) -> float:
        inside = float(differences.mean())
        while abs(outside - inside) > 1e-7:
            middle = (inside + outside) / 2
            inside, outside = (inside, middle) if rejects(middle) else (middle, outside)
        return inside

    return edge(-1.0), edge(1.0)
