"""The one small protocol that every provider, baseline and command agent speaks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from runs.errors import FatalError
from runs.usage import Usage
from tasks_app.spec import TaskSpec


@dataclass(frozen=True)
class ModelSpec:
    """Everything needed to call a model. A run freezes it as JSON. It never holds a key."""

    name: str
    """As shown: `openai/gpt-5`, `baseline/noop` or a saved name."""
    provider: str
    model_id: str
    base_url: str = ""
    key_var: str = ""
    system_prompt: str = ""
    params: dict[str, Any] = field(default_factory=dict)
    price: dict[str, Any] | None = None
    """Dollars per million tokens, as at launch. None where there is no price."""
    command: list[str] = field(default_factory=list)

    @property
    def is_baseline(self) -> bool:
        return self.provider == "baseline"


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: dict[str, Any]
    """A JSON Schema."""


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str
    """JSON text as the model sent it, which may be broken."""


@dataclass(frozen=True)
class ToolResult:
    call: ToolCall
    text: str


@dataclass(frozen=True)
class Reply:
    text: str
    tool_calls: Sequence[ToolCall] = ()
    stop: Literal["done", "length", "refusal", "context"] = "done"
    usage: Usage = field(default_factory=Usage)
    reasoning: str = ""
    evidence: dict[str, Any] = field(default_factory=dict)
    """Anything besides the text that the verifier should see."""


@dataclass(frozen=True)
class Question:
    """One request for JSON, as grounders and judges get."""

    name: str
    """`Act`, `Observation`, `Extraction` or `Judgement`."""
    system: str
    prompt: str
    schema: dict[str, Any]
    images: Sequence[bytes] = ()
    """JPEG."""


@dataclass(frozen=True)
class Answer:
    data: Any
    """None where the model gave no usable JSON. The call was still paid for."""
    text: str = ""
    usage: Usage = field(default_factory=Usage)


OnWait = Callable[[float, str], None]
"""Told the seconds and the reason before a client waits to retry."""


class Chat(Protocol):
    """One conversation. It keeps its own history, in its provider's form."""

    async def send(self, message: str | Sequence[ToolResult]) -> Reply: ...


class Model:
    """Lives as long as its worker, and serves many rollouts at once.

    Calls raise RolloutError once their bounded retries are spent. Only baselines and command
    agents look at `task`, and never at its verifier.
    """

    def __init__(self, spec: ModelSpec) -> None:
        self.spec = spec

    def chat(self, *, task: TaskSpec, system: str, tools: Sequence[Tool], on_wait: OnWait) -> Chat:
        """`system` is the task's own instruction. The model puts its saved system prompt after it."""
        raise FatalError("agent", f"{self.spec.name} cannot hold a conversation.")

    async def answer(self, question: Question, *, task: TaskSpec, on_wait: OnWait) -> Answer:
        raise FatalError("agent", f"{self.spec.name} cannot ground or judge.")

    async def aclose(self) -> None:
        """Release connections and processes."""
