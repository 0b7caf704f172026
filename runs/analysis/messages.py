"""What the errors of a set of rollouts said."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from django.db.models.functions import Left

from runs.analysis.cache import Arrays
from runs.models import Event

MAX_READ = 900
MAX_LENGTH = 400


@dataclass(frozen=True)
class Message:
    text: str
    rollouts: int
    read: int
    """How many errored rollouts were read: a sample, where there are more than `MAX_READ`."""


def commonest_error(columns: Arrays, rows: np.ndarray) -> Message | None:
    errored = columns["id"][rows][columns["error"][rows] != 0]
    if not len(errored):
        return None
    # Drawn at random, since a fixed stride could keep landing on the same trial.
    ids = np.random.default_rng(0).choice(errored, min(len(errored), MAX_READ), replace=False).tolist()
    events = Event.objects.filter(rollout__in=ids, kind="error").order_by("attempt", "-pk")
    # The last row for a rollout wins: the first error of its latest attempt, which caused any others.
    texts = dict(events.values_list("rollout", Left("text", MAX_LENGTH + 1)))
    for text, count in Counter(filter(None, texts.values())).most_common(1):
        return Message(text[:MAX_LENGTH] + "…" * (len(text) > MAX_LENGTH), count, len(ids))
    return None
