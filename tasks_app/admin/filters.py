"""The task list's filters. Each is a short parameter, so that other pages can link to it."""

from collections.abc import Iterable, Iterator
from typing import Any

from django.contrib.admin import SimpleListFilter
from django.db.models import QuerySet
from django.http import HttpRequest

from tasks_app.models import Category, Suite, Task, TaskVersion
from tasks_app.spec import KINDS
from tasks_app.storable import storable

MAX_CHOICES = 200


class Equals(SimpleListFilter):
    field: str

    def names(self) -> QuerySet[Any, str]:
        raise NotImplementedError

    def lookups(self, request: HttpRequest, model_admin: Any) -> Iterable[tuple[str, str]]:
        names = {*self.names()[:MAX_CHOICES], *filter(None, [self.value()])}
        return [(name, name) for name in sorted(names)]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Task]) -> QuerySet[Task]:
        return queryset.filter(**{self.field: storable(self.value())}) if self.value() else queryset


class BySuite(Equals):
    title = parameter_name = "suite"
    field = "suite__name"

    def names(self) -> QuerySet[Any, str]:
        return Suite.objects.values_list("name", flat=True)


class ByCategory(Equals):
    title = parameter_name = "category"
    field = "categories"

    def names(self) -> QuerySet[Any, str]:
        return Category.objects.values_list("name", flat=True)


class BySite(Equals):
    title = parameter_name = "site"
    field = "current__site"

    def names(self) -> QuerySet[Any, str]:
        return TaskVersion.objects.exclude(site="").order_by("site").values_list("site", flat=True).distinct()


class ByKind(Equals):
    title = parameter_name = "kind"
    field = "current__kind"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Iterable[tuple[str, str]]:
        return KINDS.items()


class ByState(SimpleListFilter):
    title = parameter_name = "state"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Iterable[tuple[str, str]]:
        return [("edited", "Edited here"), ("archived", "Archived")]

    def choices(self, changelist: Any) -> Iterator[Any]:
        first, *others = super().choices(changelist)
        return iter([first | {"display": "In use"}, *others])

    def queryset(self, request: HttpRequest, queryset: QuerySet[Task]) -> QuerySet[Task]:
        tasks = queryset.filter(archived=self.value() == "archived")
        return tasks.filter(edited=True) if self.value() == "edited" else tasks
