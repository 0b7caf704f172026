"""What "Run again" asks for."""

from contextlib import suppress
from typing import Any

from runs import selection
from runs.models import Run
from runs.options import RunRequest
from tasks_app.errors import BadInput


def request_again(run: Run) -> dict[str, Any]:
    """The run's request, put so that it means the same tasks with no file or config at hand."""
    if not run.suite:
        return run.request
    if not run.request:
        return {"target": run.suite.name}
    request = RunRequest.model_validate(run.request)
    if request.target == run.suite.name and not request.category:
        return run.request
    ran = {*run.rollouts.values_list("version__task__name", flat=True).distinct(), *run.set_aside}
    # A run of a file names the file, which has become a suite.
    for target in (request.target, run.suite.name):
        asked = request.model_copy(update={"target": target})
        with suppress(BadInput):
            suite, tasks = selection.stored_tasks(asked, {})
            chosen = selection.sampled(selection.narrowed(tasks, asked), asked)
            if suite == run.suite.name and {task.name for task in chosen} == ran:
                return asked.model_dump()
    options = request.options.model_dump() | {"task_ids": sorted(ran)}
    return run.request | {"target": run.suite.name, "category": "", "tasks": None, "options": options}
