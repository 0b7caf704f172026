from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Generic, TypeVar

from tasks_app.errors import BadInput

Row = TypeVar("Row")
PAGE_SIZE = 50
MAX_PAGE_SIZE = 1000


@dataclass(frozen=True)
class Page(Generic[Row]):
    rows: list[Row]
    number: int
    pages: int
    total: int
    size: int

    @property
    def has_previous(self) -> bool:
        return self.number > 1

    @property
    def has_next(self) -> bool:
        return self.number < self.pages


def paged(total: int, number: int, size: int, build: Callable[[slice], list[Row]]) -> Page[Row]:
    """Build only the rows of one page. A page past the end gives the last, as a live list may shrink."""
    if not 1 <= size <= MAX_PAGE_SIZE:
        raise BadInput(f"A page holds 1 to {MAX_PAGE_SIZE:,} rows.")
    pages = max(1, -(-total // size))
    number = min(max(number, 1), pages)
    return Page(build(slice((number - 1) * size, number * size)), number, pages, total, size)


def sort_key(sort: str, allowed: Collection[str]) -> tuple[str, int]:
    """The name in `sort`, and 1 or −1 for its direction."""
    name = sort.removeprefix("-")
    if name not in allowed:
        raise BadInput(f"Cannot sort by {name[:40]!r}. Use {', '.join(allowed)}.")
    return name, 1 if name == sort else -1
