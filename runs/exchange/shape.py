"""The lines of our JSON Lines. Every import is put into this shape, and every export starts from it.

The bounds keep a figure from overflowing a column or a sum, and the types are what pages rely on.
"""

from dataclasses import asdict
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    AwareDatetime,
    Base64Bytes,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    model_validator,
)

from runs.agents.protocol import ModelSpec
from runs.analysis.failures import MODES
from runs.errors import ErrorKind
from runs.exchange import limits
from runs.options import RunOptions
from runs.records import EventKind, Stop
from runs.usage import Role
from tasks_app.spec import NAME_LENGTH

Name = Annotated[str, Field(min_length=1, max_length=NAME_LENGTH)]
ModelName = Annotated[str, Field(min_length=1, max_length=300)]
Count = Annotated[int, Field(ge=0, le=10**8)]
Number = Annotated[int, Field(ge=1, le=10**8)]
Tokens = Annotated[int, Field(ge=0, le=10**11)]
Amount = Annotated[float, Field(ge=0, le=1e12)]
Score = Annotated[float, Field(ge=-1e15, le=1e15)]
Moment = Annotated[
    AwareDatetime, Field(gt=datetime(1970, 1, 1, tzinfo=UTC), lt=datetime(3000, 1, 1, tzinfo=UTC))
]
Shot = Annotated[str, Field(pattern=r"^[0-9a-f]{32}\.jpg$")]


def _text_as(key: str) -> BeforeValidator:
    return BeforeValidator(lambda value: {key: value} if isinstance(value, str) else value)


def _known_mode(mode: str) -> str:
    if mode and mode not in MODES:
        raise ValueError("not a failure mode")
    return mode


class Closed(BaseModel):
    """A misspelt field is refused, since it would otherwise be lost without a word."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, protected_namespaces=(), defer_build=True)


class Open(Closed):
    model_config = ConfigDict(extra="allow")


class Used(Closed):
    """Without `cost`, the tokens are priced as those of `model`, or of the rollout's model."""

    model: ModelName | None = None
    calls: Count = 1
    input: Tokens = 0
    cache_read: Tokens = 0
    cache_write: Tokens = 0
    output: Tokens = 0
    cost: Amount | None = None
    unpriced: Count = 0
    seconds: Amount = 0.0


class EventData(Open):
    name: str = ""
    usage: Used | None = None
    seconds: Amount | None = None
    screenshot: Shot | Literal[""] | None = None
    box: dict[str, Score] | None = None


class EventLine(Closed):
    kind: EventKind
    text: str = ""
    data: EventData = Field(default_factory=EventData)
    turn: Count | None = None
    at: Amount = 0.0


class CheckLine(Closed):
    label: str
    passed: bool
    detail: str = ""
    fault: str = ""
    value: float | None = None
    weight: float | None = None


class ErrorLine(Closed):
    kind: ErrorKind = "agent"
    message: str = ""


class TaskLine(Closed):
    name: Name
    prompt: str = ""
    expected: str = ""
    categories: list[Name] = Field(default=[], max_length=100)
    digest: Annotated[str, Field(pattern="^[0-9a-f]{64}$")] | None = None
    kind: str = ""
    verifier: dict[str, Any] = {}
    info: dict[str, Any] = {}
    solution: list[dict[str, Any]] = []


class _CartLine(Open):
    line_price: Annotated[int, Field(ge=-(10**15), le=10**15)]


class _Cart(Open):
    currency: str
    total_price: Annotated[int, Field(ge=-(10**15), le=10**15)]
    lines: list[_CartLine]


class EvidenceLine(Open):
    cart: _Cart | None = None
    screenshot: Shot | Literal[""] | None = None


class AttemptLine(Closed):
    attempt: Number
    events: list[EventLine] = Field(max_length=100_000)


class ScoreLine(Closed):
    attempt: Number
    value: Score
    passed: bool
    checks: list[CheckLine] = []
    debug: dict[str, Any] = {}
    created_at: Moment


class ReviewLine(Closed):
    reviewer: Name | None = None
    agrees: bool
    passed: bool
    note: str = ""
    created_at: Moment


class RolloutLine(Closed):
    type: Literal["rollout"] = "rollout"
    id: int | str | None = None
    model: ModelName
    task: Annotated[TaskLine, _text_as("name")]
    trial: Number | None = None
    state: Literal["finished", "running", "queued", "cancelled"] = "finished"
    score: Score | None = None
    passed: bool | None = None
    checks: list[CheckLine] = []
    debug: dict[str, Any] = {}
    metrics: dict[str, float | None] = {}
    error: Annotated[ErrorLine, _text_as("message")] | None = None
    stop: Stop | None = None
    failure_mode: Annotated[str, AfterValidator(_known_mode)] | None = None
    turns: Count | None = None
    seconds: Amount | None = None
    browser_seconds: Amount = 0.0
    usage: (
        dict[Role, Annotated[list[Used], BeforeValidator(lambda v: v if type(v) is list else [v])]] | None
    ) = None
    evidence: EvidenceLine = Field(default_factory=EvidenceLine)
    events: list[EventLine] = Field(default=[], max_length=100_000)
    attempt: Number = 1
    earlier_attempts: list[AttemptLine] = Field(default=[], max_length=10_000)
    earlier_scores: list[ScoreLine] = Field(default=[], max_length=10_000)
    reviews: list[ReviewLine] = Field(default=[], max_length=10_000)

    @model_validator(mode="after")
    def _history_is_earlier(self) -> Self:
        if any(earlier.attempt >= self.attempt for earlier in self.earlier_attempts):
            raise ValueError("each of earlier_attempts needs a number below its `attempt`")
        if any(score.attempt > self.attempt for score in self.earlier_scores):
            raise ValueError("one of earlier_scores belongs to an attempt after its `attempt`")
        return self

    @model_validator(mode="after")
    def _sums_fit(self) -> Self:
        parts = [used for spent in (self.usage or {}).values() for used in spent]
        parts += [event.data.usage for event in self.events if event.data.usage]
        if sum(max(used.calls, used.unpriced) for used in parts) > 10**9:
            raise ValueError("its calls add up to more than 1,000,000,000")
        if sum(used.input + used.cache_read + used.cache_write + used.output for used in parts) > 10**12:
            raise ValueError("its tokens add up to more than 1,000,000,000,000")
        return self


class ScreenshotLine(Closed):
    type: Literal["screenshot"]
    name: Shot | None = None
    jpeg: Base64Bytes


class ModelLine(Closed):
    """All that is kept of a model from elsewhere. It has no address, key or command, so it cannot be run."""

    name: ModelName
    model_id: str = ""
    system_prompt: str = ""
    params: dict[str, Any] = {}
    price: dict[str, Any] | None = None
    helpers: dict[Role, ModelName] = {}

    @classmethod
    def of(cls, spec: ModelSpec, helpers: dict[Any, str]) -> Self:
        kept = {name: value for name, value in asdict(spec).items() if name in cls.model_fields}
        return cls(**kept, helpers=helpers)


class SourceInfo(Open):
    threshold: Score | None = None
    notes: list[str] = []


class RunLine(Closed):
    type: Literal["run"] = "run"
    version: Literal[1] = 1
    name: Annotated[str, Field(max_length=200)] = ""
    suite: str = ""
    status: Literal["queued", "running", "finished", "stopped", "cancelled"] = "finished"
    reason: str = ""
    rollouts: Count | None = None
    models: list[ModelLine] = Field(default=[], max_length=limits.MAX_MODELS)
    options: RunOptions = RunOptions()
    until_decided: bool = False
    tags: list[str] = Field(default=[], max_length=limits.MAX_TAGS)
    notes: str = ""
    set_aside: dict[str, str] = {}
    git_commit: Annotated[str, Field(max_length=64)] = ""
    spent_usd: Amount | None = None
    spent_tokens: Annotated[int, Field(ge=0, lt=2**62)] | None = None
    started_at: Moment | None = None
    finished_at: Moment | None = None
    source: Literal["evalsite", "verifiers", "inspect", "monitoring"] = "evalsite"
    source_info: SourceInfo = Field(default_factory=SourceInfo)
