"""Where the tokens, the money and the time of a rollout go."""

from collections.abc import Callable, Sequence

from runs.analysis import figures
from runs.analysis.charts import frame
from runs.analysis.charts.frame import Chart, Json
from runs.analysis.summary import Figures, Summary

_COLOURS = {
    "agent": "var(--accent)",
    "grounder": "var(--series-5)",
    "judge": "var(--warn)",
    "browser": "var(--border-strong)",
}


def by_role(summaries: Sequence[Summary]) -> list[Chart]:
    def tokens(result: Figures) -> dict[str, float]:
        return {role: usage.tokens for role, usage in result.roles.items()}

    def cost(result: Figures) -> dict[str, float]:
        return {role: usage.cost for role, usage in result.roles.items()}

    def time(result: Figures) -> dict[str, float]:
        return {role: usage.seconds for role, usage in result.roles.items()} | {
            "browser": result.browser_seconds
        }

    unpriced = [summary.model.label for summary in summaries if not summary.figures.cost_known]
    partly = f" Some calls of {figures.listed(unpriced)} have no known cost." if unpriced else ""
    charts = [
        (
            "tokens",
            "Mean tokens per rollout, cached ones included.",
            tokens,
            figures.count,
            {"tickformat": "~s"},
        ),
        ("cost", f"Mean cost per rollout.{partly}", cost, figures.dollars, {"tickformat": "$~r"}),
        (
            "time",
            "Mean time per rollout in each model and the browser.",
            time,
            figures.duration,
            {"ticksuffix": "s"},
        ),
    ]
    return [
        Chart(f"{name}-by-role", f"{name.capitalize()} by role", caption, drawn)
        for name, caption, parts, show, axis in charts
        if (drawn := _stacked(summaries, parts, show, axis))
    ]


def _stacked(
    summaries: Sequence[Summary],
    parts: Callable[[Figures], dict[str, float]],
    show: Callable[[float], str],
    axis: Json,
) -> Json | None:
    models, traces = [summary.model for summary in summaries], []
    for role, colour in _COLOURS.items():
        means = [parts(summary.figures).get(role, 0) / summary.figures.rollouts for summary in summaries]
        if any(means):
            traces.append(
                {
                    "type": "bar",
                    "orientation": "h",
                    "name": role.capitalize(),
                    "x": means,
                    "y": list(range(len(models))),
                    "marker": {"color": colour, "line": {"color": "var(--bg)", "width": 1}},
                    "hovertext": [
                        frame.hover(m.label, f"{role}: {show(x)}") for m, x in zip(models, means, strict=True)
                    ],
                    "customdata": [model.query for model in models],
                }
            )
    if not traces:
        return None
    rows, height = frame.row_axis([model.label for model in models]), frame.rows_height(len(models))
    return frame.figure(
        traces, x=axis, y=rows, height=height, legend=len(traces), barmode="stack", bargap=0.35
    )
