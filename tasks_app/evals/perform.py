"""One try at one case of an eval: set up, do the task, validate."""

import inspect
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tasks_app.evals.definition import Eval
from tasks_app.evals.loader import EvalInfo, plain
from tasks_app.evals.page import Page
from tasks_app.evals.source import explain, run_source
from tasks_app.evals.stagehand import Send, Stagehand, WrongAnswer


@dataclass(frozen=True)
class Job:
    info: EvalInfo
    expected: Any
    path: Path


async def perform(job: Job, page: Page, send: Send) -> dict[str, Any]:
    """Return the evidence, or raise what the eval raised. `send` is told `ready` when setup ends."""
    found = getattr(run_source(job.info.source, job.path), job.info.eval)
    if not issubclass(found, Eval):
        raise TypeError(f"{job.info.eval} is not an eval")
    definition = found()
    case = definition.cases[job.info.case]
    await definition.setup(page)
    await send("ready", {})
    try:
        result = await definition.task(Stagehand(send, page), page, _typed(job.info.input, case.input))
    except AssertionError as error:
        return {"failure": str(error) if isinstance(error, WrongAnswer) else explain(error, job.path)}

    validates = type(definition).validate is not Eval.validate
    try:
        evidence = {"result": plain(result)}
    except ValueError:
        if not validates:
            raise TypeError(f"task() returned a {type(result).__name__}, which has no JSON form") from None
        evidence = {"result": repr(result)}
    if validates:
        verdict = await _validate(definition, result, _typed(job.expected, case.expected), job.path)
        evidence["validation"] = {**verdict, "expected": job.expected}
    return evidence


def _typed(stored: Any, original: Any) -> Any:
    """The task's version decides the value. Where the source agrees, its own object is kept."""
    return original if plain(original) == stored else stored


async def _validate(definition: Eval, result: Any, expected: Any, path: Path) -> dict[str, Any]:
    try:
        passed = definition.validate(result, expected)
        if inspect.isawaitable(passed):
            passed = await passed
    except AssertionError as error:
        return {"passed": False, "reason": explain(error, path)}
    except Exception as error:
        return {"error": explain(error, path)}
    if not isinstance(passed, bool):
        return {"error": f"{path}: validate() must return True or False, not {passed!r:.100}."}
    return {"passed": passed}
