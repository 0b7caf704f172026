"""Results folders, as elizaOS's app-eval lays them out: a file for each task, and two reports."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from runs.agents.command.results import is_result
from runs.app_eval.evaluation import Scored, score_result
from tasks_app.app_eval.reader import REPORTS, read_json
from tasks_app.errors import BadInput
from tasks_app.spec import TaskSpec
from tasks_app.storable import storable
from verifiers.app_eval.base import Scoring

LATEST = "latest"


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BadInput(f"Cannot write to {path}: {error.strerror}.") from None


def check_writable(results: Path) -> None:
    """Find out now, and not after the run has been paid for."""
    with writing_to(results):
        results.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=results).close()
    if (results / LATEST).exists() and not (results / LATEST).is_symlink():
        raise BadInput(f"{results / LATEST} is not a link, and would be replaced by one. Move it away.")


def write_json(folder: Path, name: str, document: Mapping[str, Any]) -> None:
    with writing_to(folder):
        folder.mkdir(exist_ok=True)
        text = json.dumps(document, indent=2, ensure_ascii=False)
        (folder / f"{name}.json").write_text(text + "\n", "utf-8")


def point_latest_at(folder: Path) -> None:
    """In one step, so that a reader never finds the link missing."""
    link = folder.with_name(f".{folder.name}.link")
    with writing_to(folder.parent):
        link.symlink_to(folder.name, target_is_directory=True)
        link.replace(folder.with_name(LATEST))


def read_summary(folder: Path) -> dict[str, Any]:
    if not folder.is_dir():
        raise BadInput(f"{folder} is not a folder of results.")
    path = folder / "summary.json"
    found = read_json(path) if path.exists() else {}
    return found if isinstance(found, dict) else {}


def score_folder(folder: Path, tasks: Sequence[TaskSpec], scoring: Scoring) -> tuple[list[Scored], list[str]]:
    """The scored results, and the ids of those that answer none of `tasks`."""
    by_name = {task.name: task for task in tasks}
    scored: dict[str, Scored] = {}
    unknown = []
    for path in sorted(folder.glob("[!.]*.json")):
        if path.stem in REPORTS:
            continue
        result = read_json(path)
        if not (isinstance(result, dict) and {"response", "success", "error", "raw_output"} & result.keys()):
            if path.stem in by_name:
                raise BadInput(f"{path} is not a result: an object with id, response and success.")
            continue
        # An agent's file is named for the task that it was asked, whatever id it sent back.
        name = path.stem if path.stem in by_name or not is_result(result) else str(result["id"])
        if name in scored:
            raise BadInput(f"{folder} has two results for {name}. One is {path.name}.")
        if name in by_name:
            scored[name] = score_result(by_name[name], result, scoring)
        else:
            unknown.append(storable(name[:100]))
    if not scored:
        hint = f" {unknown[0]!r} is none of the tasks: name their folder with --tasks." if unknown else ""
        if (folder / LATEST).is_dir():
            hint = f" Each run has a folder of its own: try {folder / LATEST}."
        raise BadInput(f"{folder} has no results to score.{hint}")
    return list(scored.values()), unknown
