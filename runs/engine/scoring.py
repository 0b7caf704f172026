"""From a rollout's evidence to its verdict."""

import asyncio
from collections.abc import Callable, Mapping
from typing import Any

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
    if task.info.get("verifier_path") and (function := await asyncio.to_thread(own_verifier, task)):
        async with asyncio.timeout(OWN_VERIFIER_SECONDS):
            return _own_verdict(await asyncio.to_thread(function, evidence["cart"]), evidence)

    verifier = registry.load(task.verifier)
    if "scoring" in type(verifier).model_fields:
        verifier = verifier.model_copy(update={"scoring": attempt.options.scoring, "prompt": task.prompt})
    if task.verifier["type"] == "judge":
        await _judge(attempt, verifier)
    # Either can take seconds, which the other rollouts should not wait for.
    if task.verifier["type"] == "regex" or len(evidence.get("answer") or "") > LONG_ANSWER:
        return (await asyncio.to_thread(verifier.verify, evidence)).validated()
    return verifier.verify(evidence).validated()


def own_verifier(task: TaskSpec) -> Callable[[Any], Any] | None:
    """The user's function that `verifier_path` names. BadInput if it is not registered."""
    path = task.info.get("verifier_path")
    if not path or path == registry.VERIFIERS["cart"]:
        return None
    from tasks_app.evals.registered import verifier_function

    return verifier_function(path)


def _own_verdict(returned: Any, evidence: Mapping[str, Any]) -> Verdict:
    match returned:
        case (bool() | 0 | 1 as result, Mapping() | list() as checks, debug):
            pass
        case _:
            raise ScorerError(
                f"The verifier must return (True or False, checks, debug), not {returned!r:.200}."
            )
    if isinstance(checks, Mapping):
        checks = [Check(str(label), bool(passed)) for label, passed in checks.items()]
    checks = [check if isinstance(check, Check) else Check(**check) for check in checks]
    debug = debug if isinstance(debug, Mapping) else {"debug": debug}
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
