"""Reading a request: its JSON, its ids and its page."""

import math
from collections.abc import Callable
from typing import Annotated, Any, Generic, TypeVar, cast

from django.contrib.auth.models import User
from django.db.models import Model, QuerySet
from django.http import HttpRequest
from django.utils.datastructures import MultiValueDict
from ninja.errors import HttpError
from ninja.parser import Parser
from pydantic import BaseModel, ConfigDict, Field, StringConstraints
from pydantic_core import from_json

from runs.analysis import paging
from tasks_app.admin.editing import Conflict
from tasks_app.errors import BadInput
from tasks_app.files.limits import MAX_DEPTH
from tasks_app.spec import NAME_LENGTH

Item = TypeVar("Item")
Stored = TypeVar("Stored", bound=Model)

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=NAME_LENGTH)]
Search = Annotated[str, Field(max_length=300)]
Stamp = Annotated[str, Field(description="As you last read it. If it has changed since, nothing is saved.")]


class StrictParser(Parser):
    """Refuses what could not be stored as it was sent, so that no route needs to."""

    def parse_body(self, request: HttpRequest) -> Any:
        document = from_json(request.body, allow_inf_nan=False)
        _check(document)
        return document

    def parse_querydict(self, data: MultiValueDict, list_fields: list[str], request: HttpRequest) -> Any:
        values = super().parse_querydict(data, list_fields, request)
        _check(values)
        return values


def _check(value: Any, depth: int = 0) -> None:
    if depth > MAX_DEPTH:
        raise BadInput(f"It is nested deeper than the limit of {MAX_DEPTH} levels.")
    if isinstance(value, str) and "\x00" in value:
        raise BadInput("Text cannot hold the NUL character.")
    if isinstance(value, float) and not math.isfinite(value):
        raise BadInput("A number is too large.")
    if isinstance(value, dict | list):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            _check(item, depth + 1)


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", protected_namespaces=())


class Edit(Body):
    """A field that is left out, or null, stays as it is."""

    def changes(self) -> dict[str, Any]:
        return {name: value for name, value in self if value is not None and name != "stamp"}


def user_of(request: HttpRequest) -> User:
    return cast(User, request.user)


def find(rows: QuerySet[Stored], pk: int) -> Stored:
    if row := rows.filter(pk=pk).first():
        return row
    raise HttpError(404, f"There is no {rows.model._meta.verbose_name} {str(pk)[:40]}.")


def require_fresh(seen: str, current: str) -> None:
    if seen != current:
        raise Conflict("Someone else changed this after you read it, so nothing was saved.")


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    total: int
    page: int
    pages: int
    next: int | None = Field(description="The next page's number, or null on the last.")


class Paging(BaseModel):
    page: int = Field(default=1, ge=1, lt=2**31)
    size: int = Field(default=paging.PAGE_SIZE, ge=1, le=paging.MAX_PAGE_SIZE)

    def of(self, rows: QuerySet[Any], show: Callable[[Any], Any] = lambda row: row) -> dict[str, Any]:
        page = paging.paged(rows.count(), self.page, self.size, lambda part: list(rows[part]))
        return self.showing(page, show)

    def showing(self, page: paging.Page[Any], show: Callable[[Any], Any]) -> dict[str, Any]:
        # Past the end the dashboard shows the last page, but a script that loops until empty must stop.
        return {
            "items": [show(row) for row in page.rows] if page.number == self.page else [],
            "total": page.total,
            "page": self.page,
            "pages": page.pages,
            "next": page.number + 1 if page.has_next else None,
        }
