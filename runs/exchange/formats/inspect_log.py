"""Reads Inspect AI's logs: `.json`, and `.eval`, which is a zip with a member for each sample."""

import math
import re
from collections.abc import Iterator
from typing import Any

from runs.analysis.figures import number, plural
from runs.exchange import limits
from runs.exchange.bundle import Bundle
from runs.exchange.documents import as_text, at
from runs.exchange.formats import messages
from runs.exchange.formats.messages import Foreign, Message
from runs.exchange.shape import Moment, RolloutLine, RunLine, SourceInfo
from runs.exchange.source import Found, Source, Totals

THRESHOLD = 1.0
HEADERS = ("header.json", "_journal/start.json")
_STATUSES = {"success": "finished", "cancelled": "cancelled", "error": "stopped"}
_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_STOPS = {"max_tokens": "length", "model_length": "context", "content_filter": "refusal"}
_ATTACHMENT = "attachment://"


class Failure(Foreign):
    message: str = ""


class Eval(Foreign):
    task: str
    model: str
    run_id: str = ""
    created: Moment | None = None


class Metric(Foreign):
    value: Any = None


class Scorer(Foreign):
    name: str
    metrics: dict[str, Metric] = {}


class Results(Foreign):
    scores: list[Scorer] = []


class Header(Foreign):
    eval: Eval
    status: str = "started"
    results: Results | None = None
    error: Failure | None = None


class Tokens(Foreign):
    input_tokens: int = 0
    output_tokens: int = 0
    total_tokens: int | None = None
    input_tokens_cache_read: int | None = None
    input_tokens_cache_write: int | None = None

    def used(self, model: str, calls: int = 1, seconds: float = 0.0) -> dict[str, Any]:
        read, written = self.input_tokens_cache_read or 0, self.input_tokens_cache_write or 0
        # Older logs of some providers count cached tokens as input too, which their total gives away.
        overlap = read if self.total_tokens == self.input_tokens + self.output_tokens else 0
        fresh = self.input_tokens - overlap if overlap <= self.input_tokens else self.input_tokens
        tokens = {"input": fresh, "cache_read": read, "cache_write": written, "output": self.output_tokens}
        return {"model": model, "calls": calls, "seconds": seconds, **tokens}


class Choice(Foreign):
    message: Message | None = None
    stop_reason: str = ""


class Output(Foreign):
    choices: list[Choice] = []
    usage: Tokens | None = None


class ModelCall(Foreign):
    model: str
    output: Output = Output()
    working_time: float | None = None


class Mark(Foreign):
    value: Any = None
    explanation: str | None = None


class Sample(Foreign):
    id: int | str
    epoch: int = 1
    input: str | list[Message]
    choices: list[str] | None = None
    target: str | list[str] = ""
    metadata: dict[str, Any] | None = None
    messages: list[Message] = []
    output: Output = Output()
    scores: dict[str, Mark] | None = None
    model_usage: dict[str, Tokens] = {}
    events: list[dict[str, Any]] = []
    total_time: float | None = None
    error: Failure | None = None
    limit: dict[str, Any] | None = None


def recognises(bundle: Bundle) -> bool:
    is_json = bundle.only.lower().endswith(".json") or "eval" in bundle.opening
    return is_json or any(name in bundle.files for name in HEADERS)


def read(bundle: Bundle, model: str) -> Source:
    name = next((name for name in HEADERS if name in bundle.files), bundle.only)
    document = bundle.document(name)
    with at(f"{bundle.name} is not an Inspect log"):
        header = Header.model_validate(document)
        about = header.eval
        head = RunLine.model_validate(
            {
                "name": f"{about.task} · {about.model}"[:200],
                "suite": about.task,
                "status": _STATUSES.get(header.status, "running"),
                "reason": header.error.message if header.error else "",
                "started_at": about.created,
                "source": "inspect",
            }
        )
    stated = header.results.scores[0] if header.results and header.results.scores else None
    reader = _Reader(about, stated.name if stated else "")

    def rows() -> Iterator[Found]:
        for place, sample in _samples(bundle, document):
            with at(place):
                found = reader.found(place, sample)
            yield found

    def conclude(totals: dict[str, Totals]) -> None:
        total = totals[about.model]
        info = {"threshold": THRESHOLD, "notes": reader.notes(total), "run_id": about.run_id}
        info |= {"scorer": reader.scorer, "accuracy": total.task_mean, "stderr": total.task_stderr}
        info["stated"] = {name: metric.value for name, metric in stated.metrics.items()} if stated else {}
        head.source_info = SourceInfo.model_validate(info)

    return Source(head, rows(), conclude)


def value_of(value: Any) -> float | None:
    """Inspect's own reading of a score, or None where it would fall back on 0."""
    if isinstance(value, str) and (known := _GRADES.get(value, _WORDS.get(value.lower()))) is not None:
        return known
    try:
        return float(value) if math.isfinite(float(value)) else None
    except (TypeError, ValueError, OverflowError):
        return None


class _Reader:
    def __init__(self, about: Eval, scorer: str) -> None:
        self.about, self.scorer = about, scorer
        self.scorers: set[str] = set()
        self.unreadable = 0

    def found(self, place: str, document: Any) -> Found:
        if isinstance(document, dict) and isinstance(attachments := document.get("attachments"), dict):
            spoken = {key: document[key] for key in ("input", "messages") if key in document}
            document = document | _attached(spoken, attachments, [limits.MAX_DOCUMENT_BYTES])
        sample = Sample.model_validate(document)
        prompt, example = messages.messages_of(sample.input, "user"), as_text(sample.id)
        targets = [sample.target] if isinstance(sample.target, str) else sample.target
        expected = " | ".join(target.strip() for target in targets)
        question = "\n".join([messages.question_of(prompt), *(f"- {c}" for c in sample.choices or ())])
        task = {
            "name": messages.task_name(self.about.task, example),
            "prompt": question,
            "expected": expected,
        }
        calls = [ModelCall.model_validate(event) for event in sample.events if event.get("event") == "model"]
        replies = [message.text for message in sample.messages if message.role == "assistant"]
        line = {
            "model": self.about.model,
            "task": task | messages.shown_with(prompt),
            "trial": sample.epoch,
            "stop": _stop(sample),
            "seconds": sample.total_time,
            "error": messages.error_of(sample.error.message) if sample.error else None,
            "usage": self._usage(sample, calls, len(replies)),
            "evidence": {"answer": replies[-1] if replies else ""},
            "events": messages.events_of(sample.messages or prompt, _spending(calls)),
            **self._verdict(sample.scores or {}, expected),
        }
        return Found(place, RolloutLine.model_validate(line), example, sample.metadata or {})

    def _verdict(self, scores: dict[str, Mark], expected: str) -> dict[str, Any]:
        """The first scorer gives the score, and the others are metrics."""
        if scores and not self.scorers and self.scorer not in scores:
            self.scorer = next(iter(scores))
        self.scorers |= set(scores)
        if self.scorer not in scores:
            return {}
        mark = scores[self.scorer]
        values = {name: other.value for name, other in scores.items() if name != self.scorer}
        for name, other in scores.items():
            values |= {f"{name}.{k}": v for k, v in other.value.items()} if type(other.value) is dict else {}
        self.unreadable += value_of(mark.value) is None
        score = value_of(mark.value) or 0.0
        detail = " ".join(filter(None, [expected and f"Expected: {expected}.", mark.explanation]))
        check = {"label": self.scorer, "passed": score >= THRESHOLD, "detail": detail, "value": score}
        metrics = {name: value_of(value) for name, value in values.items()}
        return {"score": score, "passed": check["passed"], "checks": [check], "metrics": metrics}

    def _usage(self, sample: Sample, calls: list[ModelCall], replies: int) -> dict[str, Any] | None:
        """Any model but the one under test is taken to be a judge."""
        if not sample.model_usage:
            return {} if sample.error and not replies else None
        usage: dict[str, list[dict[str, Any]]] = {}
        for model, tokens in sample.model_usage.items():
            is_agent, own = model == self.about.model, [call for call in calls if call.model == model]
            count = len(own) or (replies if is_agent else 1)
            used = tokens.used(model, count, sum(call.working_time or 0.0 for call in own))
            usage.setdefault("agent" if is_agent else "judge", []).append(used)
        return usage

    def notes(self, total: Totals) -> list[str]:
        notes = []
        if total.task_mean is not None:
            figure = f"accuracy is {number(total.task_mean)} (standard error {number(total.task_stderr)})"
            notes.append(f"By Inspect's definition, {figure}.")
        if left_out := total.rollouts - total.scored:
            notes.append(
                f"Inspect leaves out {plural(left_out, 'rollout')} with no score. Here each counts as not "
                f"passed, so the mean score is {number(total.mean)}."
            )
        if len(self.scorers) > 1:
            notes.append(f"The score is that of {self.scorer}, and the other scorers are metrics.")
        if self.unreadable:
            notes.append(f"For {plural(self.unreadable, 'rollout')} the score is no number, and counts as 0.")
        return notes


def _samples(bundle: Bundle, document: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    if isinstance(samples := document.get("samples"), list):
        yield from ((f"{bundle.name}, sample {n}", sample) for n, sample in enumerate(samples, 1))
    members = [name for name in bundle.files if name.startswith("samples/") and name.endswith(".json")]
    # A zip has them as they finished. This is the order of a `.json` log: by epoch, then by id.
    for name in sorted(members, key=_order):
        yield name, bundle.document(name)


def _order(member: str) -> tuple[str, str]:
    example, _, epoch = re.sub(r"^samples/|\.json$", "", member).rpartition("_epoch_")
    return epoch.zfill(20), example.zfill(20) if example.isdecimal() else example


def _attached(value: Any, attachments: dict[str, Any], room: list[int]) -> Any:
    """`value` with long texts put back. Many references to one text could fill memory, hence `room`."""
    if isinstance(value, list):
        return [_attached(item, attachments, room) for item in value]
    if isinstance(value, dict):
        return {key: _attached(item, attachments, room) for key, item in value.items()}
    if not (isinstance(value, str) and value.startswith(_ATTACHMENT)):
        return value
    text = as_text(attachments.get(value.removeprefix(_ATTACHMENT), value))
    room[0] -= len(text)
    if room[0] < 0:
        raise ValueError(f"its attachments expand to more than {limits.MAX_DOCUMENT_BYTES // limits.MB} MB")
    return text


def _spending(calls: list[ModelCall]) -> dict[str, dict[str, Any]]:
    """What each reply took, by the id of its message."""
    return {
        as_text(choice.message.id): {"usage": usage.used(call.model, seconds=call.working_time or 0.0)}
        for call in calls
        for choice in call.output.choices[:1]
        if choice.message and choice.message.id and (usage := call.output.usage)
    }


def _stop(sample: Sample) -> str | None:
    if sample.limit:
        kind = sample.limit.get("type")
        return "length" if kind == "token" else "context" if kind == "context" else "max_turns"
    return _STOPS.get(sample.output.choices[0].stop_reason) if sample.output.choices else None
