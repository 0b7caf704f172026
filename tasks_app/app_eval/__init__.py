"""App-eval's research and coding tasks: the bundled ones, and a user's own in the same format."""

from dataclasses import replace

from django.conf import settings

from tasks_app.app_eval.reader import read_folder
from tasks_app.spec import TaskSpec

SUITE = "app-eval"


def bundled_tasks() -> list[TaskSpec]:
    folder = settings.FIXTURES / SUITE
    return [
        replace(task, solution=[{"answer": (folder / "answers" / f"{task.name}.md").read_text("utf-8")}])
        for task in read_folder(folder)
    ]
