"""What a format's reader hands over."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from runs.exchange.shape import RolloutLine, RunLine, ScreenshotLine


@dataclass(frozen=True)
class Found:
    place: str
    line: RolloutLine
    example: str = ""
    """The source's id, which keeps two examples with the same content apart."""
    details: dict[str, Any] = field(default_factory=dict)
    """The source's further data on the example. It counts only where two examples are otherwise the same."""


@dataclass(frozen=True)
class Totals:
    """Of one model's rollouts."""

    rollouts: int
    mean: float
    """With 0 for a rollout that has no score."""
    scored: int
    outside: int
    """Scores below 0 or above 1."""
    task_mean: float | None
    """The mean over tasks of each task's mean score, with unscored rollouts left out."""
    task_stderr: float | None


@dataclass(frozen=True)
class Source:
    head: RunLine
    rows: Iterator[Found | ScreenshotLine]
    conclude: Callable[[dict[str, Totals]], None]
    """Called once the rows are read, to check them against `head` and add to its `source_info`."""
