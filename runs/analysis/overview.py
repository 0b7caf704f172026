"""Each model's totals in a run, for lists of runs. It reads no more of a run than one sum."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Count, Q, Sum

from runs.analysis import cache
from runs.analysis.cache import Arrays
from runs.analysis.columns import fetch_arrays
from runs.analysis.lineup import Model, lineup
from runs.models import Rollout, Run

_TYPES = {"entry": "i8", "rollouts": "i8", "passed": "i8", "errored": "i8", "unpriced": "i8", "cost": "f8"}


@dataclass(frozen=True)
class Standing:
    model: Model
    rollouts: int = 0
    passed: int = 0
    errored: int = 0
    cost: float = 0.0
    cost_known: bool = True

    @property
    def exact_match(self) -> float | None:
        return self.passed / self.rollouts if self.rollouts else None


def overview(run: Run) -> list[Standing]:
    def build(_: object) -> list[Standing]:
        totals = cache.filed(run, "totals", cache.state(run), lambda: _totals(run))
        rows = {row[0]: row[1:] for row in zip(*(totals[name].tolist() for name in _TYPES), strict=True)}
        return [_standing(model, rows.get(model.entry_id)) for model in lineup(list(run.entries.all()))]

    return cache.remembered(("overview", cache.identity(run)), cache.state(run), build, lambda _: 0)


def is_cost_known(run: Run) -> bool:
    return all(standing.cost_known for standing in overview(run))


def _standing(model: Model, row: Sequence[int] | None) -> Standing:
    if row is None:
        return Standing(model)
    rollouts, passed, errored, unpriced, cost = row
    return Standing(model, rollouts, passed, errored, cost, not unpriced)


def _totals(run: Run) -> Arrays:
    finished = Rollout.objects.filter(entry__in=run.entries.all(), state=Rollout.State.FINISHED)
    totals = finished.values_list("entry").annotate(
        rollouts=Count("id"),
        passes=Count("id", filter=Q(passed=True)),
        errors=Count("id", filter=~Q(error="")),
        unpriced=Count("id", filter=Q(cost_known=False)),
        spent=Sum("cost"),
    )
    return fetch_arrays(totals, _TYPES)
