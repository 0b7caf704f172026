"""Headings, list items and paragraphs. Both scorings give them the same points."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

HEADING = re.compile(r"#{1,4}\s+\S|\*\*[^*]+\*\*$|\d+\.\s+\*\*|[A-Z][^.!?]*:$")
LIST_ITEM = re.compile(r"(?:[-*]|\d+\.)\s+\S")


def step(count: int, steps: Sequence[tuple[int, float]]) -> float:
    """The points of the first step that `count` reaches."""
    return next((points for least, points in steps if count >= least), 0.0)


@dataclass(frozen=True)
class Layout:
    headings: int
    items: int
    paragraphs: int

    MOST_POINTS = 6.0

    @property
    def points(self) -> float:
        return (
            step(self.headings, [(2, 2.5), (1, 1.5)])
            + step(self.items, [(3, 1.5), (1, 0.75)])
            + step(self.paragraphs, [(4, 2), (2, 1)])
        )

    def __str__(self) -> str:
        return f"headings: {self.headings}, list items: {self.items}, paragraphs: {self.paragraphs}"
