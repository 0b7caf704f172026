"""The charts of a selection of rollouts."""

from collections.abc import Mapping, Sequence
from urllib.parse import urlencode

import numpy as np

from runs.analysis import figures
from runs.analysis.charts import frame, quality, roles
from runs.analysis.charts.frame import Chart, Json
from runs.analysis.groups import split
from runs.analysis.lineup import Model
from runs.analysis.selection import Selection
from runs.analysis.summary import Summary, summarise

_MAX_CATEGORIES = 16
_NUMBERED_UP_TO = 10
_MAX_STEPS = 100
_MARKED_UP_TO = 12


def run_charts(selection: Selection) -> list[Chart]:
    """Only those that have something to show."""
    if not (summaries := [summary for summary in summarise(selection) if summary.figures.rollouts]):
        return []

    def link(model: Model) -> str:
        return model.query

    charts = [
        quality.exact_match(summaries, link),
        _categories(selection),
        quality.against_cost(summaries, link),
        quality.against_time(summaries, link),
        *_trials(summaries),
        _turn_cap(selection),
        *roles.by_role(summaries),
    ]
    return [chart for chart in charts if chart]


def _categories(selection: Selection) -> Chart | None:
    names, models = selection.labels.tagging("category").labels, selection.models
    rows, (category, model) = split(selection, ["category", "model"])
    cells, shape = category * len(models) + model, (len(names), len(models))
    finished = np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)
    passed = np.bincount(cells[selection.columns["passed"][rows]], minlength=finished.size).reshape(shape)
    sizes = finished.sum(axis=1)
    if (present := np.count_nonzero(sizes)) < 2:
        return None
    shown = np.sort(np.argsort(-sizes, kind="stable")[: min(present, _MAX_CATEGORIES)])
    names = [names[code] for code in shown]
    counts = np.stack([passed[shown].T, finished[shown].T], axis=-1).tolist()
    rates = [[passes / total if total else None for passes, total in row] for row in counts]
    trace = {
        "type": "heatmap",
        "z": rates,
        "zmin": 0,
        "zmax": 1,
        "colorscale": [[0, "var(--heat-low)"], [1, "var(--heat-high)"]],
        "showscale": len(names) > _NUMBERED_UP_TO,
        "colorbar": {"tickformat": ".0%", "thickness": 8, "outlinewidth": 0},
        "xgap": 2,
        "ygap": 2,
        "hoverongaps": False,
        "hovertext": [
            [
                frame.hover(model.label, name, f"{cell[0]:,} of {cell[1]:,} passed")
                for name, cell in zip(names, row, strict=True)
            ]
            for model, row in zip(models, counts, strict=True)
        ],
        "customdata": [[f"{m.query}&{urlencode({'category': name})}" for name in names] for m in models],
    }
    if len(names) <= _NUMBERED_UP_TO:
        numbers = [["" if rate is None else _cell_text(rate) for rate in row] for row in rates]
        trace |= {
            "text": numbers,
            "texttemplate": "%{text}",
            "textfont": {"color": "var(--text)", "size": 11},
        }
    caption = "Exact match in each category. A task counts in every category that it has."
    if present > len(shown):
        caption += f" These are the largest {len(shown)} of {present:,}."
    drawn = frame.figure(
        [trace],
        x=frame.label_axis(names, length=18) | {"tickangle": -35 if len(names) > 4 else 0},
        y=frame.row_axis([model.label for model in models]),
        height=frame.rows_height(len(models)) + 40,
    )
    return Chart("categories", "By category", caption, drawn)


def _cell_text(rate: float) -> str:
    """Whole percentages, but only all reads as 100%, and only none as 0%."""
    return figures.percent(round(rate, 2) if 0.01 <= rate <= 0.99 else rate)


def _trials(summaries: Sequence[Summary]) -> list[Chart]:
    if max(len(summary.figures.pass_at_k) for summary in summaries) < 2:
        return []
    axis = frame.titled("Trials, k", {"dtick": 1})
    any_of = _curves({s.model: s.figures.pass_at_k for s in summaries}, axis, "pass@{}")
    all_of = _curves({s.model: s.figures.pass_all_k for s in summaries}, axis, "pass^{}")
    return [
        Chart("pass-at-k", "pass@k", "The chance that at least one of k trials passes.", any_of),
        Chart(
            "pass-all-k", "pass^k", "The chance that all of k trials pass: how reliable a model is.", all_of
        ),
    ]


def _turn_cap(selection: Selection) -> Chart | None:
    turns, passed = selection.columns["turns"], selection.columns["passed"]
    if (most := int(turns[selection.finished(selection.rows)].max(initial=0))) < 2:
        return None
    caps = np.unique(np.linspace(1, most, min(most, _MAX_STEPS)).round().astype(int))
    curves = {}
    for model, rows in selection.finished_of.items():
        if len(rows):
            within = np.searchsorted(np.sort(turns[rows[passed[rows]]]), caps, "right") / len(rows)
            curves[model] = dict(zip(caps.tolist(), within.tolist(), strict=True))
    axis = frame.titled("Turn cap", {"range": [0.7, most * 1.03]} | ({"dtick": 1} if most <= 10 else {}))
    caption = "The share of rollouts that passed and ended within that many turns."
    return Chart("turn-cap", "Success against turn cap", caption, _curves(curves, axis, "within {} turns"))


def _curves(curves: Mapping[Model, Mapping[int, float]], axis: Json, wording: str) -> Json:
    markers = frame.markers(list(curves), size=6)
    traces = [
        {
            "type": "scatter",
            "mode": "lines+markers" if len(curve) <= _MARKED_UP_TO else "lines",
            "name": frame.short(model.label),
            "x": list(curve),
            "y": list(curve.values()),
            "line": frame.line(markers[model]),
            "marker": markers[model],
            "hovertext": [
                frame.hover(model.label, f"{wording.format(x)}: {figures.percent(y)}")
                for x, y in curve.items()
            ],
            "customdata": [model.query] * len(curve),
        }
        for model, curve in curves.items()
    ]
    return frame.figure(traces, x=axis, y=frame.RATE_AXIS, height=280, legend=len(traces))
