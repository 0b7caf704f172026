"""What a test tells the fake provider to do, and what it sees of each request."""

from dataclasses import dataclass, field
from typing import Any


@dataclass
class Request:
    """One request, the same whichever protocol carried it."""

    protocol: str  # chat, responses or messages
    body: dict
    headers: dict = field(default_factory=dict)  # names in lower case
    system: str = ""
    prompt: str = ""  # the first user message
    turn: int = 1
    results: list = field(default_factory=list)  # every tool result so far, as text
    tools: list = field(default_factory=list)  # names
    schema: dict | None = None
    images: int = 0

    @property
    def model(self):
        return self.body["model"]


@dataclass
class Call:
    name: str
    arguments: Any = field(default_factory=dict)  # a str is sent as it is, broken or not


@dataclass
class Tokens:
    input: int = 10  # leaves out cached tokens
    output: int = 5
    cache_read: int = 0
    cache_write: int = 0


@dataclass
class Say:
    text: str | None = ""
    calls: list = field(default_factory=list)
    stop: str = "done"  # done, length, refusal or context
    usage: Tokens | None = field(default_factory=Tokens)
    thinking: str = ""
    delay: float = 0.0


@dataclass
class Fail:
    status: int
    message: str = "Something went wrong."
    code: str | None = None
    headers: dict = field(default_factory=dict)


@dataclass
class Raw:
    body: Any  # bytes, or anything that JSON can hold
    status: int = 200
    content_type: str = "application/json"


class Cut:
    """Close the connection halfway through the reply."""


class Hang:
    """Never answer."""


class Rejected(Exception):
    """The real API would answer 400."""


def require(condition, message):
    if not condition:
        raise Rejected(message)
