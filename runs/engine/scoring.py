"""From a rollout's evidence to its verdict."""

import asyncio
import json
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from copy import deepcopy
from typing import Any

from django.db import connections
from pydantic import TypeAdapter

from runs import screenshots
from runs.agents.protocol import Question
from runs.engine.attempt import Attempt
from tasks_app.spec import TaskSpec
from verifiers import registry
from verifiers.verdict import Check, ScorerError, Verdict

OWN_VERIFIER_SECONDS = 60
LONG_ANSWER = 50_000


async def score(attempt: Attempt) -> Verdict:
    task, evidence = attempt.task, attempt.outcome.evidence
    if _names_own_verifier(task):
        try:
            return await asyncio.wait_for(_apart(_own_verdict, task, evidence), OWN_VERIFIER_SECONDS)
        except TimeoutError:
            raise ScorerError(f"The verifier did not return within {OWN_VERIFIER_SECONDS} s.") from None

    verifier = registry.load(task.verifier)
    if "scoring" in type(verifier).model_fields:
        verifier = verifier.model_copy(update={"scoring": attempt.options.scoring, "prompt": task.prompt})
    if task.verifier["type"] == "judge":
        await _judge(attempt, verifier)
    # Either can take seconds, which the other rollouts should not wait for.
    if task.verifier["type"] == "regex" or len(evidence.get("answer") or "") > LONG_ANSWER:
        return (await asyncio.to_thread(verifier.verify, evidence)).validated()
    return verifier.verify(evidence).validated()


def _names_own_verifier(task: TaskSpec) -> bool:
    return task.info.get("verifier_path") not in (None, "", registry.VERIFIERS["cart"])


def own_verifier(task: TaskSpec) -> Any:
    """The user's function that `verifier_path` names, if any. BadInput if it is not registered."""
    if not _names_own_verifier(task):
        return None
    from tasks_app.evals.registered import verifier_function

    return verifier_function(task.info["verifier_path"])


def _apart(function: Callable[..., Verdict], *arguments: Any) -> asyncio.Future[Verdict]:
    """On a daemon thread of its own: a user's code that hangs must hold up neither a pool nor the exit."""
    result: Future[Verdict] = Future()
    result.set_running_or_notify_cancel()

    def call() -> None:
        try:
            result.set_result(function(*arguments))
        except (Exception, SystemExit) as error:
            result.set_exception(error)
        finally:
            connections.close_all()

    threading.Thread(target=call, daemon=True).start()
    return asyncio.wrap_future(result)


def _own_verdict(task: TaskSpec, evidence: Mapping[str, Any]) -> Verdict:
    match returned := own_verifier(task)(deepcopy(evidence["cart"])):
        case (bool() | 0 | 1 as result, Mapping() | list() as checks, debug):
            pass
        case _:
            raise ScorerError(
                f"The verifier must return (True or False, checks, debug), not {returned!r:.200}."
            )
    if isinstance(checks, Mapping):
        checks = [Check(str(label), bool(passed)) for label, passed in checks.items()]
    checks = TypeAdapter(list[Check]).validate_python(checks)
    debug = json.loads(json.dumps(debug if isinstance(debug, dict) else {"debug": debug}, default=str))
    metrics = registry.load({"type": "cart"}).verify(evidence).metrics
    return Verdict(float(result), bool(result), checks, debug, metrics)


async def _judge(attempt: Attempt, judge: Any) -> None:
    evidence = attempt.outcome.evidence
    images = []
    if name := evidence.get("screenshot"):
        images.append(await asyncio.to_thread(screenshots.read, attempt.ticket.run_id, name))
    system, prompt, schema = judge.question(attempt.task.prompt, evidence)
    answer = await attempt.ask("judge", Question("Judgement", system, prompt, schema, images))
    reasoning = answer.data.get("reasoning") if isinstance(answer.data, dict) else None
    attempt.spend("judge", answer.usage, "judge", str(reasoning or answer.text))
    evidence["judgement"] = answer.data
