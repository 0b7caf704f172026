"""The task × model grid, with a mark for each trial."""

from dataclasses import dataclass

import numpy as np

from runs.analysis.columns import FINISHED
from runs.analysis.filters import OUTCOMES
from runs.analysis.paging import PAGE_SIZE, Page, paged, sort_key
from runs.analysis.selection import Selection
from runs.analysis.summary import per_task

SORTS = ("name", "disagreement", "change", "hardest")
MAX_MARKS = 20


@dataclass(frozen=True)
class Mark:
    rollout_id: int
    trial: int
    outcome: str


@dataclass(frozen=True)
class Cell:
    passed: int
    finished: int
    marks: list[Mark]
    more: int
    """Trials past the marks shown."""


@dataclass(frozen=True)
class TaskRow:
    name: str
    task_id: int
    change: float | None
    """The last model's pass rate minus the first's."""
    cells: list[Cell]


def task_grid(
    selection: Selection, sort: str = "name", page: int = 1, size: int = PAGE_SIZE
) -> Page[TaskRow]:
    """Each order puts first what needs a look: the widest disagreement, the worst change, the lowest rate."""
    name, direction = sort_key(sort, SORTS)
    labels, task_of_row = selection.labels, selection.columns["task"][selection.rows]
    tasks = np.flatnonzero(np.bincount(task_of_row))
    orders = _orders(selection, len(labels.keys)) | {"name": labels.name_order}
    tasks = tasks[np.argsort(labels.name_order[tasks], kind="stable")]
    tasks = tasks[np.argsort(direction * orders[name][tasks], kind="stable")]

    def build(part: slice) -> list[TaskRow]:
        shown = np.isin(task_of_row, tasks[part])
        cells: dict[tuple[int, int], list[int]] = {}
        for row, task, model in np.column_stack([selection.rows, task_of_row, selection.model_numbers])[
            shown
        ].tolist():
            cells.setdefault((task, model), []).append(row)
        return [
            TaskRow(
                labels.name(task),
                int(labels.task_ids[task]),
                None if np.isnan(change := orders["change"][task]) else float(change),
                [_cell(selection, cells.get((task, model), [])) for model in range(len(selection.models))],
            )
            for task in tasks[part].tolist()
        ]

    return paged(len(tasks), page, size, build)


def _orders(selection: Selection, tasks: int) -> dict[str, np.ndarray]:
    """A value per task for each order. NaN, where there is no result, sorts last either way."""
    lowest, highest, first, last = np.full((4, tasks), np.nan)
    total, models = np.zeros((2, tasks))
    for place, rows in enumerate(selection.finished_of.values()):
        ran, passes, trials = per_task(selection.columns["task"][rows], selection.columns["passed"][rows])
        rates = passes / trials
        lowest[ran], highest[ran] = np.fmin(lowest[ran], rates), np.fmax(highest[ran], rates)
        total[ran] += rates
        models[ran] += 1
        if place in (0, len(selection.models) - 1):
            (last if place else first)[ran] = rates
    mean = total / np.where(models, models, np.nan)
    # Among equal gaps, and for a lone model, the task whose trials are most split comes first.
    disagreement = (highest - lowest).round(9) + mean * (1 - mean) * 1e-9
    return {"disagreement": -disagreement, "change": (last - first).round(9), "hardest": mean.round(9)}


def _cell(selection: Selection, rows: list[int]) -> Cell:
    columns, outcomes = selection.columns, selection.outcomes
    marks = [
        Mark(columns["id"].item(row), columns["trial"].item(row), OUTCOMES[outcomes.item(row)])
        for row in sorted(rows, key=columns["trial"].item)[:MAX_MARKS]
    ]
    finished = [row for row in rows if columns["state"].item(row) == FINISHED]
    return Cell(sum(map(columns["passed"].item, finished)), len(finished), marks, len(rows) - len(marks))
