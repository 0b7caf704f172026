"""Lines two models up task by task, and tests their difference on a fixed sample."""

from dataclasses import dataclass

import numpy as np

from runs.analysis.cache import Arrays
from runs.analysis.columns import ERRORS
from runs.analysis.paired import difference_interval, sign_flip_p
from runs.analysis.rates import Bounds

OUTAGES = ("provider", "browser", "blocked", "scorer")
_IS_OUTAGE = np.array([kind in OUTAGES for kind in ERRORS])


@dataclass(frozen=True)
class Tally:
    """One model's finished rollouts, per task. `clean_rates` leave out outages: NaN if nothing is left."""

    rows: np.ndarray
    tasks: np.ndarray
    passes: np.ndarray
    trials: np.ndarray
    rates: np.ndarray
    clean_rates: np.ndarray
    outage_rows: np.ndarray

    @classmethod
    def of(cls, columns: Arrays, rows: np.ndarray) -> "Tally":
        task, passed, clean = (
            columns["task"][rows],
            columns["passed"][rows],
            ~_IS_OUTAGE[columns["error"][rows]],
        )
        every = np.bincount(task)
        tasks = np.flatnonzero(every)

        def counted(mask: np.ndarray) -> np.ndarray:
            return np.bincount(task[mask], minlength=len(every))[tasks]

        passes, trials = counted(passed), every[tasks]
        with np.errstate(invalid="ignore"):
            clean_rates = counted(passed & clean) / counted(clean)
        return cls(rows, tasks, passes, trials, passes / trials, clean_rates, rows[~clean])


@dataclass(frozen=True)
class Pairing:
    """The tasks that both ran, as positions in each tally."""

    a: Tally
    b: Tally
    in_a: np.ndarray
    in_b: np.ndarray

    @classmethod
    def of(cls, a: Tally, b: Tally) -> "Pairing":
        if np.array_equal(a.tasks, b.tasks):
            return cls(a, b, (every := np.arange(len(a.tasks))), every)
        in_a, in_b = np.isin(a.tasks, b.tasks), np.isin(b.tasks, a.tasks)
        return cls(a, b, np.flatnonzero(in_a), np.flatnonzero(in_b))

    def take(self, positions: np.ndarray | slice) -> "Pairing":
        return Pairing(self.a, self.b, self.in_a[positions], self.in_b[positions])

    @property
    def tasks(self) -> np.ndarray:
        return self.a.tasks[self.in_a]

    def differences(self) -> np.ndarray:
        return self.b.rates[self.in_b] - self.a.rates[self.in_a]

    def clean_differences(self) -> np.ndarray:
        """Without outages. A task that one side has no rollout left for counts as a tie."""
        return np.nan_to_num(self.b.clean_rates[self.in_b] - self.a.clean_rates[self.in_a])

    @property
    def had_outage(self) -> bool:
        return bool(len(self.a.outage_rows) or len(self.b.outage_rows))

    def outages(self, columns: Arrays) -> dict[str, int]:
        rows = np.concatenate([self.a.outage_rows, self.b.outage_rows])
        counts = np.bincount(columns["error"][rows[np.isin(columns["task"][rows], self.tasks)]])
        return {ERRORS[code]: count for code, count in enumerate(counts.tolist()) if count}


@dataclass(frozen=True)
class Lead:
    """What a test found: a p-value, and a number that is positive where B is ahead."""

    p_value: float
    side: float


@dataclass(frozen=True)
class Finding:
    pairing: Pairing
    lead: Lead
    clean_lead: Lead
    interval: Bounds | None
    sequential: bool = False


def fixed_sample(pairing: Pairing) -> Finding:
    def lead_in(differences: np.ndarray) -> Lead:
        return Lead(sign_flip_p(differences), float(differences.sum()))

    differences = pairing.differences()
    lead = lead_in(differences)
    clean_lead = lead_in(pairing.clean_differences()) if pairing.had_outage else lead
    interval = difference_interval(differences, lead.p_value) if len(differences) else None
    return Finding(pairing, lead, clean_lead, interval)
