"""Tasks and their versions, edited through the functions that the admin uses."""

from dataclasses import replace
from datetime import datetime
from typing import Any

from django.db.models import Q, QuerySet
from django.http import HttpRequest
from ninja import Query, Router, Schema
from pydantic import BaseModel, Field

from runs import rescore
from runs.analysis.filters import Id
from runs.rescore.changes import Rescored
from runs.web.api.inputs import Body, Edit, Name, Page, Paging, Search, Stamp, find, user_of
from tasks_app import models
from tasks_app.admin import editing
from tasks_app.errors import BadInput
from tasks_app.files.authored import AUTHORED, can_rename, check_authored, check_kind, with_prompt, with_site
from tasks_app.files.rows import task_from
from tasks_app.library import BUNDLED
from tasks_app.spec import TaskSpec

router = Router(tags=["Tasks"])

MAX_AT_ONCE = 10_000


class Content(Schema):
    kind: str
    prompt: str
    verifier: dict[str, Any]
    info: dict[str, Any]
    solution: list[dict[str, Any]]


class Task(Content):
    id: int
    suite: str
    name: str
    categories: list[str]
    archived: bool
    edited: bool = Field(description="A person changed it, so upgrades leave it alone.")
    version_id: int
    stamp: str = Field(description="Send it back with an edit.")


class Version(Content):
    id: int
    digest: str
    author: str | None = Field(None, alias="author.username")
    created_at: datetime


class NewTask(Body):
    suite: Name = Field(description="It is made if it is new.")
    name: Name
    prompt: str
    expected: str | None = Field(default=None, description="Alone, it is checked for an exact match.")
    kind: str = Field(default="prompt", json_schema_extra={"enum": list(AUTHORED)})
    verifier: dict[str, Any] | None = Field(default=None, description="`type`, and that verifier's fields.")
    info: dict[str, Any] = {}
    solution: list[dict[str, Any]] = []
    categories: list[Name] = Field(default=[], max_length=100)


class Draft(Edit):
    name: Name | None = None
    categories: list[Name] | None = Field(default=None, max_length=100)
    prompt: str | None = None
    verifier: dict[str, Any] | None = None
    info: dict[str, Any] | None = None
    solution: list[dict[str, Any]] | None = None


class TaskEdit(Draft):
    stamp: Stamp


class Restoration(Body):
    version_id: Id
    stamp: Stamp


class Chosen(Body):
    ids: list[Id] = Field(min_length=1, max_length=MAX_AT_ONCE)

    def tasks(self) -> QuerySet[models.Task]:
        tasks = models.Task.objects.filter(pk__in=self.ids)
        if missing := set(self.ids) - set(tasks.values_list("pk", flat=True)):
            raise BadInput(f"There is no task {min(missing)}, so nothing was changed.")
        return tasks


class Archiving(Chosen):
    archived: bool = True


class Categorising(Chosen):
    add: list[Name] = Field(default=[], max_length=100)
    remove: list[Name] = Field(default=[], max_length=100)


class Changed(BaseModel):
    changed: int


class TaskFilter(BaseModel):
    suite: Search = ""
    name: Search = ""
    kind: Search = ""
    category: Search = ""
    site: Search = ""
    archived: bool = False
    q: Search = Field(default="", description="Text in the name or the prompt.")


def _tasks() -> QuerySet[models.Task]:
    return models.Task.objects.select_related("suite", "current").prefetch_related("categories")


def _shown(task: models.Task) -> dict[str, Any]:
    assert task.current
    task.current.task = task  # Spares a query for each task of a list.
    spec = task.current.spec(tuple(sorted(category.name for category in task.categories.all())))
    return vars(task) | vars(spec) | {"suite": task.suite.name, "stamp": editing.stamp_of(spec)}


def _drafted(task: models.Task, changes: dict[str, Any]) -> TaskSpec:
    stored = editing.spec_of(task)
    draft = replace(stored, **changes)
    draft = replace(draft, categories=tuple(sorted(set(draft.categories))))
    if draft.name != stored.name and not can_rename(task.suite.name, stored.kind):
        raise BadInput("Bundled tasks and code are matched by name, so they cannot be renamed.")
    if draft.digest() == stored.digest():
        return draft
    check_kind(draft.kind, str(draft.verifier.get("type", "")))
    check_authored(draft := with_prompt(draft, stored))
    return replace(draft, info=with_site(draft.kind, draft.info)) if "info" in changes else draft


@router.get("/tasks", response=Page[Task])
def list_tasks(request: HttpRequest, filter: Query[TaskFilter], paging: Query[Paging]) -> Any:
    wanted = {
        "suite__name": filter.suite,
        "name": filter.name,
        "current__kind": filter.kind,
        "categories": filter.category,
        "current__site": filter.site,
    }
    tasks = _tasks().filter(archived=filter.archived, **{key: name for key, name in wanted.items() if name})
    if filter.q:
        tasks = tasks.filter(Q(name__icontains=filter.q) | Q(current__prompt__icontains=filter.q))
    return paging.of(tasks.order_by("pk"), _shown)


@router.post("/tasks", response={201: Task})
def create_task(request: HttpRequest, body: NewTask) -> Any:
    """It is read like a row of a task file."""
    row = body.model_dump(exclude={"suite", "name", "categories"}) | {"category": body.categories}
    task = editing.create(body.suite, task_from(row, default_name=body.name), user=user_of(request))
    return read_task(request, task.pk)


@router.post("/tasks/archive", response=Changed)
def archive_tasks(request: HttpRequest, body: Archiving) -> Any:
    """Or bring them back. A task is never deleted, so that its results stay."""
    return {"changed": editing.set_archived(body.tasks(), body.archived, user=user_of(request))}


@router.post("/tasks/categorise", response=Changed)
def categorise_tasks(request: HttpRequest, body: Categorising) -> Any:
    if not (body.add or body.remove):
        raise BadInput("Name at least one category.")
    changed = editing.categorise(body.tasks(), add=body.add, remove=body.remove, user=user_of(request))
    return {"changed": changed}


@router.get("/tasks/{int:task_id}", response=Task)
def read_task(request: HttpRequest, task_id: int) -> Any:
    return _shown(find(_tasks(), task_id))


@router.patch("/tasks/{int:task_id}", response=Task)
def edit_task(request: HttpRequest, task_id: int, body: TaskEdit) -> Any:
    """New content makes a new version."""
    task = find(_tasks(), task_id)
    editing.save(task, _drafted(task, body.changes()), seen=body.stamp, user=user_of(request))
    return read_task(request, task_id)


@router.post("/tasks/{int:task_id}/preview", response=Rescored)
def preview_edit(request: HttpRequest, task_id: int, body: Draft) -> Any:
    """How the task's newest rollouts would fare under another check. Nothing is stored."""
    task = find(_tasks(), task_id)
    check_authored(draft := _drafted(task, body.changes()))
    return rescore.preview(task, draft)


@router.get("/tasks/{int:task_id}/versions", response=Page[Version])
def list_versions(request: HttpRequest, task_id: int, paging: Query[Paging]) -> Any:
    """Newest first."""
    return paging.of(find(_tasks(), task_id).versions.select_related("author").order_by("-pk"))


@router.post("/tasks/{int:task_id}/restore", response=Task)
def restore_version(request: HttpRequest, task_id: int, body: Restoration) -> Any:
    editing.restore(find(_tasks(), task_id), body.version_id, seen=body.stamp, user=user_of(request))
    return read_task(request, task_id)


@router.post("/tasks/{int:task_id}/duplicate", response={201: Task})
def duplicate_task(request: HttpRequest, task_id: int) -> Any:
    return read_task(request, editing.duplicate(find(_tasks(), task_id), user=user_of(request)).pk)


@router.post("/tasks/{int:task_id}/reset", response=Task)
def reset_task(request: HttpRequest, task_id: int) -> Any:
    """Let an edited bundled task follow upgrades again."""
    task = find(_tasks(), task_id)
    if task.suite.name not in BUNDLED:
        raise BadInput("Only a bundled task can be reset.")
    editing.reset(task, user=user_of(request))
    return read_task(request, task_id)
