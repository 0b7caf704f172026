"""Batched writes of plain rows. Building a model instance for each would cost more than the write."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, TypeVar

from django.db import connection, models

T = TypeVar("T")


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    rest = iter(items)
    while batch := list(islice(rest, size)):
        yield batch


def insert(model: type[models.Model], columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Values go in as they are: give JSON as text, and times through `connection.ops`."""
    quote = connection.ops.quote_name
    names, slots = ", ".join(map(quote, columns)), ", ".join(["%s"] * len(columns))
    _execute(f"INSERT INTO {quote(model._meta.db_table)} ({names}) VALUES ({slots})", rows)


def update(model: type[models.Model], columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Each row holds the values of `columns`, and then the id."""
    quote = connection.ops.quote_name
    changes = ", ".join(f"{quote(column)} = %s" for column in columns)
    _execute(f"UPDATE {quote(model._meta.db_table)} SET {changes} WHERE id = %s", rows)


def _execute(sql: str, rows: Iterable[Sequence[Any]]) -> None:
    for batch in batched(rows, 5000):
        with connection.cursor() as cursor:
            cursor.executemany(sql, batch)
