"""Stagehand as an eval sees it. Each call goes to the worker, which grounds, meters and records it."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import asdict, dataclass
from typing import Any, TypeVar, overload

from pydantic import BaseModel, ValidationError

from tasks_app.errors import describe
from tasks_app.evals.page import Element, Page

Schema = TypeVar("Schema", bound=BaseModel)
Send = Callable[[str, dict[str, Any]], Awaitable[dict[str, Any]]]
"""Takes a method and its arguments. The reply has `value`, or `wrong` with a reason."""


class WrongAnswer(AssertionError):
    """The model got it wrong. Like any failed assertion, it fails the rollout and is not retried."""


@dataclass(frozen=True)
class Acted:
    success: bool
    """Stagehand also says so of a disabled or covered button. Score the page's state, not this."""
    message: str


class Stagehand:
    """Works on the active tab: the newest that is still open."""

    def __init__(self, send: Send, page: Page) -> None:
        self._send = send
        self._context = page.context

    @property
    def page(self) -> Page:
        """The active tab."""
        return self._context.pages[-1]

    async def act(self, instruction: str | Element, *, variables: Mapping[str, str] | None = None) -> Acted:
        """Do one thing. The model sees `%name%` in an instruction, and the page gets the variable's value."""
        arguments: dict[str, Any] = (
            {"action": asdict(instruction)}
            if isinstance(instruction, Element)
            else {"instruction": instruction}
        )
        if variables:
            arguments["variables"] = dict(variables)
        return Acted(**await self._call("act", arguments))

    async def observe(self, instruction: str) -> list[Element]:
        return [Element(**found) for found in await self._call("observe", {"instruction": instruction})]

    @overload
    async def extract(self, instruction: str) -> str: ...

    @overload
    async def extract(self, instruction: str, schema: type[Schema]) -> Schema: ...

    @overload
    async def extract(self, instruction: str, schema: Mapping[str, Any]) -> Any: ...

    async def extract(self, instruction: str, schema: type[Schema] | Mapping[str, Any] | None = None) -> Any:
        """Read data in the shape of a Pydantic model or a JSON Schema, or else as text."""
        if schema is None or isinstance(schema, Mapping):
            shape = dict(schema or {"type": "string"})
            return await self._call("extract", {"instruction": instruction, "schema": shape})
        data = await self.extract(instruction, schema.model_json_schema())
        try:
            return schema.model_validate(data)
        except ValidationError as error:
            raise WrongAnswer(
                f"The extracted data does not fit {schema.__name__}: {describe(error)}"
            ) from None

    async def _call(self, method: str, arguments: dict[str, Any]) -> Any:
        reply = await self._send(method, arguments)
        if "wrong" in reply:
            raise WrongAnswer(reply["wrong"])
        return reply["value"]
