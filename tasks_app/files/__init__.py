"""Task files. Uploads, the API and the command line all come through `read_tasks`."""

from pathlib import Path, PurePath
from pkgutil import resolve_name

from tasks_app.errors import BadInput
from tasks_app.files.limits import MAX_BYTES, MAX_TASKS
from tasks_app.files.rows import task_from
from tasks_app.spec import TaskSpec
from tasks_app.storable import storable

__all__ = ["MAX_BYTES", "SUFFIXES", "read_task_file", "read_tasks"]

READERS = {
    ".csv": "tasks_app.files.delimited:rows",
    ".tsv": "tasks_app.files.delimited:rows",
    ".json": "tasks_app.files.json_text:rows",
    ".jsonl": "tasks_app.files.json_text:rows",
    ".ndjson": "tasks_app.files.json_text:rows",
    ".yaml": "tasks_app.files.yaml_text:rows",
    ".yml": "tasks_app.files.yaml_text:rows",
    ".xlsx": "tasks_app.files.workbook:rows",
}
SUFFIXES = tuple(READERS)


def read_tasks(name: str, content: bytes) -> list[TaskSpec]:
    """Every task of the file, or BadInput that names the file and the line."""
    try:
        return _read(PurePath(name).suffix.lower(), content)
    except BadInput as error:
        raise BadInput(storable(f"{name}: {error}")) from None


def read_task_file(path: Path) -> list[TaskSpec]:
    try:
        with path.open("rb") as file:
            return read_tasks(path.name, file.read(MAX_BYTES + 1))
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from None


def _read(suffix: str, content: bytes) -> list[TaskSpec]:
    if suffix not in READERS:
        raise BadInput(f"a task file's name ends in one of {', '.join(SUFFIXES)}.")
    if len(content) > MAX_BYTES:
        raise BadInput(f"it is over the limit of {MAX_BYTES // 2**20} MB.")
    tasks: list[TaskSpec] = []
    places: dict[str, str] = {}
    for place, row in resolve_name(READERS[suffix])(content):
        if len(tasks) == MAX_TASKS:
            raise BadInput(f"it is over the limit of {MAX_TASKS:,} tasks.")
        try:
            task = task_from(row, default_name=f"task-{len(tasks) + 1}")
        except BadInput as error:
            raise BadInput(f"{place}: {error}") from None
        if task.name in places:
            raise BadInput(f"{place}: the id {task.name!r} is already used on {places[task.name]}.")
        places[task.name] = place
        tasks.append(task)
    if not tasks:
        raise BadInput("it holds no tasks.")
    return tasks
