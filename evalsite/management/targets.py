"""What TARGET means in a terminal, where it may also be a file, or a name in `evals.config.json`."""

import os
import subprocess
from pathlib import Path
from typing import TYPE_CHECKING

from runs.selection import TaskFile
from tasks_app import files, library
from tasks_app.models import Suite

if TYPE_CHECKING:
    from tasks_app.evals.config import Config


def read_config() -> "Config | None":
    if not Path("evals.config.json").is_file():
        return None
    from tasks_app.evals.config import load_config

    return load_config(Path.cwd())


def read_target(target: str, category: str, config: "Config | None") -> tuple[TaskFile | None, list[Path]]:
    """The tasks that come from files, and the Python files among those. None if it names stored tasks."""
    path = Path(target)
    if any(len(os.fsencode(part)) > 255 for part in path.parts):
        return None, []  # Too long to be a file's name.
    wanted = config.categories.get(category, []) if config and not target else [target]
    if config and (names := [name for name in wanted if name in config.eval_files]):
        tasks = [task for name in names for task in config.read(name)]
        suite = _suite_name(Path.cwd().name + "-evals")
        return TaskFile(suite, tasks), [config.eval_files[name] for name in names]
    if path.suffix.lower() not in (".py", *files.SUFFIXES) and not path.is_file():
        return None, []
    if not path.exists() and Suite.objects.filter(name=target).exists():
        return None, []
    if target in library.BUNDLED:
        return None, []

    code = [path] if path.suffix.lower() == ".py" else []
    if code:
        from tasks_app.evals.loader import read_eval_file

        tasks = read_eval_file(path)
    else:
        tasks = files.read_task_file(path)
    return TaskFile(
        _suite_name(path.stem), [config.categorise(t) for t in tasks] if config else tasks, whole=True
    ), code


def _suite_name(name: str) -> str:
    """A file never replaces a bundled suite."""
    return f"{name}-file" if name in library.BUNDLED else name[:200]


def git_commit() -> str:
    """Of the folder that the run starts from, if that is a checkout."""
    try:
        return subprocess.run(
            ["git", "rev-parse", "--verify", "-q", "HEAD"], capture_output=True, text=True, timeout=5
        ).stdout.strip()
    except (OSError, subprocess.TimeoutExpired):
        return ""
