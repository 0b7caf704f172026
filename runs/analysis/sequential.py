"""The test of a run that stops once it is decided."""

import numpy as np

from runs.analysis import betting
from runs.analysis.cache import Arrays
from runs.analysis.columns import FINISHED, columns_of
from runs.analysis.pairing import Finding, Lead, Pairing, Tally
from runs.models import Run


def is_decided(run: Run) -> bool:
    """Whether the run's two models are separated, with and without the rollouts that hit an outage."""
    columns = columns_of(Run.objects.get(pk=run.pk))
    entries = np.unique(columns["entry"])
    if len(entries) != 2:
        return False
    a, b = (np.flatnonzero(columns["entry"] == entry) for entry in entries)
    return _stopping_point(_completed_prefix(columns, a, b)) is not None


def anytime_valid(columns: Arrays, a_rows: np.ndarray, b_rows: np.ndarray) -> Finding:
    """The test where it stopped, or where it stands. The rows include those not finished yet."""
    pairing = _completed_prefix(columns, a_rows, b_rows)
    pairing = pairing.take(slice(_stopping_point(pairing)))
    differences = pairing.differences()
    lead, decided_at = _lead(differences)
    interval = None
    if len(differences):
        low, high = betting.confidence_bounds(differences[:decided_at])
        interval = min(low, float(differences.mean())), max(high, float(differences.mean()))
    return Finding(pairing, lead, _lead(pairing.clean_differences())[0], interval, sequential=True)


def _completed_prefix(columns: Arrays, a_rows: np.ndarray, b_rows: np.ndarray) -> Pairing:
    """Tasks in launch order, up to the first that is not finished.

    Taking them as they finish would favour quick tasks, and failing is often quicker than passing.
    """
    finished = columns["state"] == FINISHED
    pairing = Pairing.of(*(Tally.of(columns, rows[finished[rows]]) for rows in (a_rows, b_rows)))
    rows = np.concatenate([a_rows, b_rows])
    never = len(finished)
    start = np.full(columns["task"].max(initial=0) + 1, never)
    np.minimum.at(start, columns["task"][rows], rows)
    first_open = start[columns["task"][rows[~finished[rows]]]].min(initial=never)
    starts = start[pairing.tasks]
    return pairing.take(np.argsort(starts)[: np.count_nonzero(starts < first_open)])


def _stopping_point(pairing: Pairing) -> int | None:
    lead, at = _lead(pairing.differences())
    if at is None or not pairing.had_outage:
        return at
    clean_lead, clean_at = _lead(pairing.clean_differences())
    return max(at, clean_at) if clean_at and lead.side * clean_lead.side > 0 else None


def _lead(differences: np.ndarray) -> tuple[Lead, int | None]:
    """The lead, and after how many tasks it was decided, if it was."""
    path = betting.wealth(differences)
    at = betting.first_decisive(path)
    return Lead(1 / float(path.max(initial=1)), float(differences[:at].sum())), at
