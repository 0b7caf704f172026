"""The `primitives` suite: one eval file each, in `fixtures/primitives`."""

from functools import cache
from pathlib import Path

from django.conf import settings

from tasks_app.evals.loader import read_eval_file
from tasks_app.evals.source import read_source
from tasks_app.spec import TaskSpec


def tasks() -> list[TaskSpec]:
    return [task for path in files().values() for task in read_eval_file(path)]


@cache
def files() -> dict[str, Path]:
    """Each bundled file, by its source."""
    return {read_source(path): path for path in sorted((settings.FIXTURES / "primitives").glob("*/*.py"))}
