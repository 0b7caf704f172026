"""An eval's tasks are named `EVAL`, or `EVAL/CASE` where it has several cases."""

import re


def checked_name(name: object) -> str:
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w.-]{0,89}", name):
        raise ValueError(f"{name!r} is not a name. Use up to 90 letters, digits, _, - and dots.")
    return name


def task_name(name: str, case: str) -> str:
    return f"{name}/{case}" if case else name


def eval_name(task: str, kind: str) -> str:
    """The eval that a task belongs to. A task of any other kind stands alone."""
    return task.partition("/")[0] if kind == "python" else task
