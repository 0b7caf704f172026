"""Failure modes counted per model, with examples."""

from dataclasses import dataclass

import numpy as np

from runs.analysis.columns import MODE_CODES
from runs.analysis.failures import MODES
from runs.analysis.lineup import Model
from runs.analysis.selection import Selection

_EXAMPLES = 3
_CANDIDATES = 100


@dataclass(frozen=True)
class Example:
    rollout_id: int
    task: str


@dataclass(frozen=True)
class ModeCell:
    model: Model
    count: int
    share: float | None
    """Of the model's finished rollouts."""
    examples: list[Example]


@dataclass(frozen=True)
class ModeRow:
    mode: str
    label: str
    total: int
    cells: list[ModeCell]


def failure_breakdown(selection: Selection) -> list[ModeRow]:
    """The commonest mode comes first."""
    modes = selection.columns["failure_mode"]
    totals = np.bincount(modes[selection.finished(selection.rows)]).tolist()
    modes_of = {model: modes[rows] for model, rows in selection.finished_of.items()}
    found = []
    for code, total in enumerate(totals):
        if code and total:
            cells = [_cell(selection, model, modes_of[model] == code) for model in selection.models]
            found.append(ModeRow(MODE_CODES[code], MODES[MODE_CODES[code]], total, cells))
    return sorted(found, key=lambda row: -row.total)


def _cell(selection: Selection, model: Model, has_mode: np.ndarray) -> ModeCell:
    rows = selection.finished_of[model][has_mode]
    tasks, ids = (selection.columns[name][rows[:_CANDIDATES]].tolist() for name in ("task", "id"))
    # Three tasks tell more than three trials of one.
    distinct = list(dict.fromkeys(tasks))[:_EXAMPLES]
    examples = [Example(ids[tasks.index(task)], selection.labels.name(task)) for task in distinct]
    return ModeCell(model, len(rows), len(rows) / len(has_mode) if len(has_mode) else None, examples)
