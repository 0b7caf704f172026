"""What all charts share: axes, layout, and text that stays text."""

import html
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from runs.analysis.lineup import Model
from runs.analysis.rates import Bounds

Json = dict[str, Any]

GUIDE = {"color": "var(--border-strong)", "width": 1.5, "dash": "dot"}
RATE_AXIS = {"tickformat": ".0%", "range": [-0.03, 1.03]}
_LABEL_LENGTH = 26
_SYMBOLS = ("circle", "diamond", "square", "triangle-up")
_DASHES = ("solid", "dash", "dot", "dashdot")


@dataclass(frozen=True)
class Chart:
    key: str
    title: str
    caption: str
    figure: Json


def hover(*lines: str) -> str:
    """Plotly draws some HTML, links included, so every text from outside passes through here."""
    return "<br>".join(html.escape(line, quote=False) for line in lines)


def short(text: str, length: int = _LABEL_LENGTH) -> str:
    """Model names differ most at their ends, so it is the middle that goes."""
    head = length // 3
    return hover(text if len(text) <= length else f"{text[:head]}…{text[head + 1 - length :]}")


def figure(traces: Sequence[Json], *, x: Json, y: Json, height: int, legend: int = 0, **layout: Any) -> Json:
    """`legend` is the number of its items, for which the figure grows."""
    axis = {"automargin": True, "fixedrange": True, "zeroline": False}
    return {
        "data": [{"hoverinfo": "text"} | trace for trace in traces],
        "layout": {
            "height": height + (16 + 20 * -(-legend // 3) if legend else 0),
            "margin": {"l": 8, "r": 16, "t": 8, "b": 8},
            "hovermode": "closest",
            "showlegend": bool(legend),
            "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom", "traceorder": "normal"},
            "xaxis": axis | x,
            "yaxis": axis | y,
            **layout,
        },
    }


def titled(text: str, axis: Json | None = None) -> Json:
    return (axis or {}) | {"title": {"text": text, "standoff": 8}}


def label_axis(labels: Sequence[str], length: int = _LABEL_LENGTH) -> Json:
    """Marks are placed by number, so that two labels cut to the same text keep their own rows."""
    places = list(range(len(labels)))
    return {"tickvals": places, "ticktext": [short(label, length) for label in labels], "showgrid": False}


def row_axis(labels: Sequence[str]) -> Json:
    return label_axis(labels) | {"range": [len(labels) - 0.5, -0.5], "ticklabelstandoff": 6}


def rows_height(rows: int) -> int:
    return 64 + rows * (34 if rows <= 8 else 22)


def markers(models: Sequence[Model], size: int = 9) -> dict[Model, Json]:
    """Models that share a colour, as all baselines do, differ in shape."""
    models = sorted(models, key=lambda model: model.entry_id)
    colours = [model.colour for model in models]
    return {
        model: {"color": model.colour, "size": size, "symbol": _SYMBOLS[colours[:i].count(model.colour) % 4]}
        for i, model in enumerate(models)
    }


def whiskers(
    values: Sequence[float], bounds: Sequence[Bounds | None], colour: str, width: float = 1.5
) -> Json:
    spans = [(value, *(span or (value, value))) for value, span in zip(values, bounds, strict=True)]
    return {
        "symmetric": False,
        "array": [high - value for value, _, high in spans],
        "arrayminus": [value - low for value, low, _ in spans],
        "color": colour,
        "thickness": width,
        "width": 3,
    }


def line(marker: Json) -> Json:
    """A line to go with a marker: where the markers differ in shape, the lines differ in dash."""
    return {"color": marker["color"], "width": 2, "dash": _DASHES[_SYMBOLS.index(marker["symbol"])]}
