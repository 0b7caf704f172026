"""Rows under a header, from a delimited file or a worksheet."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from tasks_app.errors import BadInput
from tasks_app.files.columns import columns, is_header
from tasks_app.files.values import Rows

HEADER_WITHIN = 30
NO_HEADER = (
    f"found no header row in the first {HEADER_WITHIN} lines. "
    "It needs the columns `prompt` (or `input`, `question`) and `expected` (or `target`, `answer`)."
)

Lines = Iterator[tuple[str, Sequence[Any]]]
"""Each line's place and cells."""


def find_header(lines: Lines) -> tuple[str, Sequence[Any]] | None:
    """Passes over any title and notes above it."""
    return next((line for line in islice(lines, HEADER_WITHIN) if is_header(line[1])), None)


def rows_under(header: tuple[str, Sequence[Any]], lines: Lines) -> Rows:
    names = _trimmed(header[1])
    try:
        used = {names.index(name): name for name in columns(tuple(map(str, names))).values()}
    except BadInput as error:
        raise BadInput(f"{header[0]}: {error}") from None
    for place, line in lines:
        cells = _trimmed(line)
        if len(cells) > len(names):
            raise BadInput(
                f"{place}: {len(cells)} cells, but the header has {len(names)} columns. "
                "Name every column, and put quotes around text that holds the separator."
            )
        if cells and cells != names:
            yield place, {name: cells[index] for index, name in used.items() if index < len(cells)}


def _trimmed(cells: Sequence[Any]) -> list[Any]:
    kept = list(cells)
    while kept and not str(kept[-1]).strip():
        kept.pop()
    return kept
