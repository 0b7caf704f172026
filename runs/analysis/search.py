"""Finds the rollouts whose prompt, answer or tool calls hold some text, in any case.

A run's distinct texts are kept end to end in one block, which is scanned ten times faster than its events.
A full-text index in the database would slow every write for the sake of the few runs that are searched.
"""

import re
from array import array

import numpy as np
from django.db.models import QuerySet

from runs.analysis import cache
from runs.analysis.cache import Arrays
from runs.analysis.columns import fetch_arrays
from runs.models import Event, Run

MAX_BLOCK_BYTES = 64 * 2**20
_SEARCHED = ("user", "assistant", "tool_call")
_EMPTY: Arrays = {
    "block": np.empty(0, np.uint8),
    "starts": np.empty(0, np.int64),
    "rollouts": np.empty(0, np.int64),
}
_TOO_LARGE: Arrays = {"too_large": np.array(True)}


def rollouts_saying(run: Run, text: str) -> np.ndarray:
    """Their ids, perhaps with repeats."""

    def build(old: tuple[int, np.ndarray] | None) -> tuple[int, np.ndarray]:
        if "block" in (texts := texts_of(run)):
            return run.revision, _scan(texts, text)
        revision, ids = old or (-1, _EMPTY["rollouts"])
        events = _events(run, revision).filter(text__icontains=text)
        return run.revision, np.union1d(ids, fetch_arrays(events.values_list("rollout"), {"id": "i8"})["id"])

    key = "search", cache.identity(run), text
    return cache.remembered(key, cache.state(run), build, lambda kept: kept[1].nbytes)[1]


def _scan(texts: Arrays, text: str) -> np.ndarray:
    # Each match runs on to the NUL that ends its text, so that a text is found at most once.
    pattern = re.escape(text.casefold().encode()) + b"[^\0]*"
    places = np.fromiter((found.start() for found in re.finditer(pattern, texts["block"].data)), np.int64)
    starts = np.concatenate([[0], np.flatnonzero(texts["block"] == 0) + 1])
    return texts["rollouts"][np.isin(texts["starts"], starts[np.searchsorted(starts, places, "right") - 1])]


def texts_of(run: Run) -> Arrays:
    """The `block`, and for each event its rollout and where its text starts. Events are only ever added."""

    def build(old: tuple[int, Arrays] | None) -> tuple[int, Arrays]:
        revision, texts = old or (-1, _EMPTY)
        return run.revision, cache.filed(
            run, "texts", cache.state(run), lambda: _extended(texts, _events(run, revision))
        )

    key = "texts", cache.identity(run)
    return cache.remembered(key, cache.state(run), build, lambda kept: cache.weight(kept[1]))[1]


def _extended(old: Arrays, events: QuerySet[Event]) -> Arrays:
    if "block" not in old:
        return old
    block, start_of = bytearray(old["block"].data), dict[str, int]()
    starts, rollouts = array("q", old["starts"].tobytes()), array("q", old["rollouts"].tobytes())
    for rollout, text in events.exclude(text="").values_list("rollout", "text").iterator():
        if text not in start_of:
            start_of[text] = len(block)
            block += text.casefold().encode() + b"\0"
            if len(block) > MAX_BLOCK_BYTES:
                return _TOO_LARGE
        starts.append(start_of[text])
        rollouts.append(rollout)
    return {
        "block": np.frombuffer(block, np.uint8),
        "starts": np.array(starts),
        "rollouts": np.array(rollouts),
    }


def _events(run: Run, after: int) -> QuerySet[Event]:
    return Event.objects.filter(run=run, revision__gt=after, revision__lte=run.revision, kind__in=_SEARCHED)
