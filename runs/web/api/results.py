"""The views of a run's results. Each takes the dashboard's filter, where `run` adds further runs."""

from dataclasses import asdict
from typing import Any, Literal

from django.http import HttpRequest
from ninja import Query, Router
from pydantic import BaseModel, Field

from runs.analysis import grid, groups, table
from runs.analysis.breakdown import Example, ModeRow, failure_breakdown
from runs.analysis.figures import rounded
from runs.analysis.filters import Filter, OutcomeName
from runs.analysis.report import figures_json
from runs.analysis.selection import Selection, select
from runs.analysis.summary import summarise
from runs.analysis.verdicts import verdicts
from runs.web.api.inputs import Page, Paging
from runs.web.api.reports import Comparison, Entrant, EntrantFigures, Figures, entrant
from runs.web.api.runs import find_run

router = Router(tags=["Results"])


class Summary(BaseModel):
    sentences: list[str]
    notes: list[str]
    provisional: bool
    models: list[EntrantFigures]
    comparisons: list[Comparison]


class Group(Figures):
    group: dict[str, str] = Field(description="Its value in each dimension.")


class GridCell(Entrant):
    passed: int
    finished: int
    marks: list[grid.Mark]
    more: int = Field(description="Trials past the marks listed.")


class GridRow(BaseModel):
    task: str
    task_id: int
    change: float | None = Field(description="The last model's pass rate minus the first's.")
    models: list[GridCell]


class RolloutRow(Entrant):
    """The measures are null until it has finished."""

    id: int
    task: str
    categories: list[str]
    site: str
    trial: int
    outcome: OutcomeName
    error: str
    mode: str = Field(description="Its failure mode.")
    score: float | None
    turns: int | None
    tokens: int | None
    cost_usd: float | None
    seconds: float | None
    browser_seconds: float | None


class FailureCount(Entrant):
    count: int
    share: float | None = Field(description="Of the model's finished rollouts.")
    examples: list[Example]


class Failure(BaseModel):
    mode: str
    label: str
    total: int
    models: list[FailureCount]


def _sort(names: tuple[str, ...]) -> Any:
    choices = [*names, *(f"-{name}" for name in names)]
    return Query(names[0], enum=choices, description="A leading minus reverses the order.")


GROUP_SORT, GRID_SORT, TABLE_SORT = map(_sort, (groups.SORTS, grid.SORTS, table.SORTS))
Dimension = Literal[groups.DIMENSIONS]  # type: ignore[valid-type]


def _select(run_id: int, filter: Filter) -> Selection:
    runs = [find_run(run_id).pk, *filter.run]
    return select(Filter.from_query(filter.model_dump(), run=runs))


@router.get("/runs/{int:run_id}/summary", response=Summary)
def summarise_models(request: HttpRequest, run_id: int, filter: Query[Filter]) -> Any:
    """Each model's figures over the rollouts that the filter picks, and who leads."""
    selection = _select(run_id, filter)
    found = verdicts(selection)
    return vars(found) | {
        "models": [rounded(entrant(s.model) | figures_json(s.figures)) for s in summarise(selection)],
        "comparisons": [comparison.as_dict() for comparison in found.comparisons],
    }


@router.get("/runs/{int:run_id}/groups", response=Page[Group])
def list_groups(
    request: HttpRequest,
    run_id: int,
    by: Query[list[Dimension]],
    filter: Query[Filter],
    paging: Query[Paging],
    sort: str = GROUP_SORT,
) -> Any:
    """The figures, split by one or more dimensions. A task with two categories counts in both."""

    def show(group: groups.Group) -> dict[str, Any]:
        return {"group": dict(zip(by, group.labels, strict=True))} | rounded(figures_json(group.figures))

    return paging.showing(groups.group_by(_select(run_id, filter), by, sort, paging.page, paging.size), show)


@router.get("/runs/{int:run_id}/tasks", response=Page[GridRow])
def read_task_grid(
    request: HttpRequest, run_id: int, filter: Query[Filter], paging: Query[Paging], sort: str = GRID_SORT
) -> Any:
    """Each task, with every model's trials of it."""
    selection = _select(run_id, filter)

    def show(row: grid.TaskRow) -> dict[str, Any]:
        cells = [entrant(model) | vars(cell) for model, cell in zip(selection.models, row.cells, strict=True)]
        return {"task": row.name, "task_id": row.task_id, "change": row.change, "models": cells}

    return paging.showing(grid.task_grid(selection, sort, paging.page, paging.size), show)


@router.get("/runs/{int:run_id}/rollouts", response=Page[RolloutRow])
def list_rollouts(
    request: HttpRequest, run_id: int, filter: Query[Filter], paging: Query[Paging], sort: str = TABLE_SORT
) -> Any:
    def show(row: table.RolloutRow) -> dict[str, Any]:
        values = asdict(row) | entrant(row.model) | {"cost_usd": row.cost if row.cost_known else None}
        return {name: rounded(values[name]) for name in RolloutRow.model_fields}

    return paging.showing(table.rollouts(_select(run_id, filter), sort, paging.page, paging.size), show)


@router.get("/runs/{int:run_id}/failures", response=list[Failure])
def count_failure_modes(request: HttpRequest, run_id: int, filter: Query[Filter]) -> Any:
    """The commonest comes first."""

    def show(row: ModeRow) -> dict[str, Any]:
        return vars(row) | {"models": [vars(cell) | entrant(cell.model) for cell in row.cells]}

    return [show(row) for row in failure_breakdown(_select(run_id, filter))]
