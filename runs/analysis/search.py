"""Finds the rollouts whose prompt, answer or tool calls hold some text."""

import numpy as np

from runs.analysis import cache
from runs.analysis.columns import fetch_arrays
from runs.models import Event, Run

_SEARCHED = ("user", "assistant", "tool_call")


def rollouts_saying(run: Run, text: str) -> np.ndarray:
    """Their ids. Events are only ever added, so a live run searches just the new ones."""

    def build(old: tuple[int, np.ndarray] | None) -> tuple[int, np.ndarray]:
        revision, ids = old or (-1, np.empty(0, np.int64))
        events = Event.objects.filter(
            run=run, revision__gt=revision, kind__in=_SEARCHED, text__icontains=text
        )
        return run.revision, np.union1d(ids, fetch_arrays(events.values_list("rollout"), {"id": "i8"})["id"])

    key = "search", cache.identity(run), text
    return cache.remembered(key, cache.state(run), build, lambda kept: kept[1].nbytes)[1]
