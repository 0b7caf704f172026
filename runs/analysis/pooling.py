"""Gathers each model's newest result on each task from many runs.

So a short trial run updates the tasks that it ran, and does not wipe out the rest.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from runs.analysis.cache import Arrays
from runs.analysis.columns import FINISHED, columns_of, joined
from runs.analysis.labels import labels_of
from runs.analysis.lineup import Model, lineup
from runs.analysis.rates import Bounds
from runs.analysis.summary import per_task
from runs.analysis.weighting import even_rate
from runs.models import Entry, Run

_NONE = np.empty(0, np.int64)


@dataclass(frozen=True)
class Point:
    """One model's result in one run."""

    run_id: int
    at: datetime
    exact_match: float
    interval: Bounds | None
    tasks: int


@dataclass(frozen=True)
class Pool:
    columns: Arrays
    rows_of: dict[Model, np.ndarray]
    history: dict[str, list[Point]]
    """By model name, oldest first."""


class _Versions:
    """Met newest first, so the first version of a task is the one that counts."""

    def __init__(self) -> None:
        self.seen = self.current = self.task_ids = _NONE

    def counted(self, run: Run, columns: Arrays) -> np.ndarray:
        """For each row, whether its version is the newest that was run."""
        keys = np.empty(columns["task"].max(initial=-1) + 1, np.int64)
        keys[columns["task"]] = columns["task_key"]
        if not _among(keys, self.seen).all():
            task_ids = labels_of([run]).task_ids
            self.current = np.union1d(self.current, keys[~np.isin(task_ids, self.task_ids)])
            self.seen, self.task_ids = np.union1d(self.seen, keys), np.union1d(self.task_ids, task_ids)
        return _among(keys, self.current)[columns["task"]]


def pooled(runs: Sequence[Run]) -> Pool:
    """`runs` are newest first."""
    entries_of = defaultdict(list)
    for entry in Entry.objects.filter(run__in=runs):
        entries_of[entry.run_id].append(entry)
    versions = _Versions()
    newest: dict[str, Entry] = {}
    covered: dict[str, np.ndarray] = defaultdict(lambda: _NONE)
    parts: dict[str, list[Arrays]] = defaultdict(list)
    history: dict[str, list[Point]] = defaultdict(list)
    for run in runs:
        columns = columns_of(run)
        if not (finished := columns["state"] == FINISHED).any():
            continue
        counted = versions.counted(run, columns)
        for entry in entries_of[run.pk]:
            if not len(rows := np.flatnonzero(finished & (columns["entry"] == entry.pk))):
                continue
            history[entry.name].insert(0, _point(run, columns, rows))
            if _recipe(entry) == _recipe(newest.setdefault(entry.name, entry)):
                rows = rows[counted[rows] & ~_among(columns["task_key"][rows], covered[entry.name])]
                if len(rows):
                    parts[entry.name].append({name: column[rows] for name, column in columns.items()})
                    covered[entry.name] = np.union1d(covered[entry.name], columns["task_key"][rows])
    if not parts:
        return Pool({}, {}, {})
    sizes = [sum(len(part["id"]) for part in its) for its in parts.values()]
    spans = np.split(np.arange(sum(sizes)), np.cumsum(sizes[:-1], dtype=int))
    models = lineup([newest[name] for name in parts], number_runs=False)
    columns = joined([part for its in parts.values() for part in its])
    return Pool(columns, dict(zip(models, spans, strict=True)), history)


def _recipe(entry: Entry) -> list[object]:
    """A saved model whose prompt or parameters changed is no longer the model of the older runs."""
    return [entry.spec.get(name) for name in ("provider", "model_id", "system_prompt", "params", "command")]


def _point(run: Run, columns: Arrays, rows: np.ndarray) -> Point:
    _, passes, trials = per_task(columns["task"][rows], columns["passed"][rows])
    return Point(run.pk, run.created_at, *even_rate(passes, trials), len(trials))


def _among(values: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    if not len(ordered):
        return np.zeros(len(values), bool)
    return ordered[np.searchsorted(ordered, values).clip(max=len(ordered) - 1)] == values
