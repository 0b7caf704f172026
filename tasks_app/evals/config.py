"""`evals.config.json`: categories of evals, and defaults for runs started in its folder."""

import json
import os
import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, Field, StringConstraints

from tasks_app.errors import BadInput, describe
from tasks_app.evals.loader import read_eval_file
from tasks_app.evals.names import eval_name
from tasks_app.spec import NAME_LENGTH, TaskSpec

FILE_NAME = "evals.config.json"
MAX_BYTES = 5_000_000
FOLDERS = ("evals", "tasks", ".")
"""Where a name's file is looked for, beside the config."""


def _printable(name: str) -> str:
    if re.search(r"[\x00-\x1f\x7f]", name):
        raise ValueError(f"{name!r} holds a control character")
    return name


Label = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=NAME_LENGTH),
    AfterValidator(_printable),
]


class _Listed(BaseModel):
    name: Label
    categories: list[Label]


class _Defaults(BaseModel):
    """Stagehand's own files have more keys, for features of its runner. They are ignored."""

    model: Label | None = None
    models: list[Label] = []
    trials: int | None = Field(default=None, ge=1, le=1000)
    concurrency: int | None = Field(default=None, ge=1, le=1000)


class _File(_Defaults):
    categories: dict[Label, list[Label]] = {}
    tasks: list[_Listed] = []
    defaults: _Defaults = _Defaults()


@dataclass(frozen=True)
class Config:
    categories: dict[str, list[str]]
    """The names in each category. A name is that of a task, of an eval, or in `eval_files`."""
    eval_files: dict[str, Path]
    """The names that are files beside the config."""
    models: list[str]
    trials: int | None
    concurrency: int | None

    def categorise(self, task: TaskSpec, *, listed_as: str = "") -> TaskSpec:
        """`task`, also in the categories that name it."""
        names = {task.name, eval_name(task.name, task.kind), listed_as}
        added = [category for category, members in self.categories.items() if not names.isdisjoint(members)]
        return replace(task, categories=tuple(dict.fromkeys([*task.categories, *added])))

    def read(self, name: str) -> list[TaskSpec]:
        """The tasks of one of `eval_files`, in their categories."""
        return [self.categorise(task, listed_as=name) for task in read_eval_file(self.eval_files[name])]


def load_config(folder: Path | str) -> Config | None:
    path = Path(folder) / FILE_NAME
    if not path.is_file():
        return None
    file = _parse(path)
    members = {category: dict.fromkeys(names) for category, names in file.categories.items()}
    for task in file.tasks:
        for category in task.categories:
            members.setdefault(category, {})[task.name] = None
    names = [*(task.name for task in file.tasks), *(name for listed in members.values() for name in listed)]
    defaults = file.defaults
    return Config(
        categories={category: list(listed) for category, listed in members.items()},
        eval_files={name: found for name in dict.fromkeys(names) if (found := _file_of(name, path.parent))},
        models=defaults.models or file.models or [*filter(None, [defaults.model or file.model])],
        trials=defaults.trials or file.trials,
        concurrency=defaults.concurrency or file.concurrency,
    )


def _parse(path: Path) -> _File:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is over {MAX_BYTES // 1_000_000} MB.")
        document = json.loads(path.read_bytes(), object_pairs_hook=_without_repeats)
        if not isinstance(document, dict):
            raise ValueError("it must be an object with `categories`, `tasks` or `defaults`.")
        file = _File.model_validate(document)
        if document and not file.model_fields_set:
            raise ValueError("it has none of `categories`, `tasks` and `defaults`.")
    except json.JSONDecodeError as error:
        raise BadInput(f"{path}, line {error.lineno}: it is not JSON ({error.msg}).") from None
    except RecursionError:
        raise BadInput(f"{path}: it is nested too deeply.") from None
    except ValueError as error:
        raise BadInput(f"{path}: {describe(error)}") from None
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from None
    return file


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A category that is listed twice would silently lose its first list."""
    if twice := [name for name, count in Counter(name for name, _ in pairs).items() if count > 1]:
        raise ValueError(f"the key {twice[0]!r} appears twice.")
    return dict(pairs)


def _file_of(name: str, folder: Path) -> Path | None:
    candidates = (folder / place / f"{name.removesuffix('.py')}.py" for place in FOLDERS)
    # Path.is_file raises where a name is too long for the file system.
    return next(filter(os.path.isfile, candidates), None)
