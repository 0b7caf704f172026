"""The difference between two sets of figures, metric by metric."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from runs.analysis import figures
from runs.analysis.summary import Figures

Format = Callable[[float | None], str]
_HIGHER, _LOWER, _NEITHER = 1, -1, 0


@dataclass(frozen=True)
class MetricChange:
    """`a`, `b` and `change` are formatted. `better` says only which way it moved, not that it is sure."""

    key: str
    label: str
    a: str
    b: str
    change: str
    better: bool | None
    a_value: float | None
    b_value: float | None

    def as_dict(self) -> dict[str, float | None]:
        a, b = self.a_value, self.b_value
        return {"a": a, "b": b, "difference": None if a is None or b is None else b - a}


def metric_changes(a: Figures, b: Figures, score_scale: int = 1) -> list[MetricChange]:
    def field(key: str, label: str, show: Format, good: int) -> MetricChange:
        return _change(key, label, getattr(a, key), getattr(b, key), show, good)

    def cost(key: str, label: str) -> MetricChange:
        known = (getattr(side, key) if side.cost_known else None for side in (a, b))
        shown = [figures.dollars(getattr(side, key), not side.cost_known) for side in (a, b)]
        return replace(
            _change(key, label, next(known), next(known), figures.dollars, _LOWER), a=shown[0], b=shown[1]
        )

    changes = [
        field("exact_match", "Exact match", figures.percent, _HIGHER),
        field("exact_match_completed", "Exact match of completed", figures.percent, _HIGHER),
        field("error_rate", "Error rate", figures.percent, _LOWER),
        field("mean_score", "Mean score", partial(figures.score, scale=score_scale), _HIGHER),
    ]
    if (k := min(len(a.pass_at_k), len(b.pass_at_k))) > 1:
        changes += [
            _change(f"pass_at_{k}", f"pass@{k}", a.pass_at_k[k], b.pass_at_k[k], figures.percent, _HIGHER),
            _change(f"pass_all_{k}", f"pass^{k}", a.pass_all_k[k], b.pass_all_k[k], figures.percent, _HIGHER),
        ]
    changes += [
        cost("cost_per_rollout", "Cost per rollout"),
        cost("cost_per_pass", "Cost per pass"),
        field("tokens_per_rollout", "Tokens per rollout", figures.count, _LOWER),
        field("seconds_p50", "Time, p50", figures.duration, _LOWER),
        field("seconds_p95", "Time, p95", figures.duration, _LOWER),
        field("turns_mean", "Turns", figures.number, _NEITHER),
    ]
    return changes + [
        _change(f"metrics.{name}", name, a.metrics.get(name), b.metrics.get(name), figures.number, _NEITHER)
        for name in a.metrics | b.metrics
    ]


def _change(key: str, label: str, a: float | None, b: float | None, show: Format, good: int) -> MetricChange:
    if a is None or b is None:
        return MetricChange(key, label, show(a), show(b), figures.UNKNOWN, None, a, b)
    step = 0.0 if math.isclose(a, b) else b - a
    if show is figures.duration and abs(step) < 0.001:
        step = 0.0
    size = figures.points(abs(step)) if show is figures.percent else show(abs(step))
    better = step * good > 0 if step and good else None
    return MetricChange(key, label, show(a), show(b), figures.sign(step) + size, better, a, b)
