"""The four tools. Their names, arguments and wording are BrowserEnv's, so transcripts compare."""

import json
from typing import Any
from urllib.parse import urljoin

from runs.agents.protocol import Tool
from runs.browser.errors import StepError
from runs.browser.schemas import parse_schema
from runs.browser.session import Session
from runs.engine.conversation import ToolOutput
from tasks_app.storable import storable

MAX_ARGUMENT = 10_000
MAX_RESULT = 50_000


def _tool(name: str, description: str, **arguments: str) -> Tool:
    properties = {key: {"type": "string", "description": text} for key, text in arguments.items()}
    schema = {"type": "object", "properties": properties, "required": list(arguments)}
    return Tool(name, description, {**schema, "additionalProperties": False})


TOOLS = (
    _tool("navigate", "Open an address on the task's site.", url="The address."),
    _tool(
        "observe",
        "List the elements of the current page that match a description. It changes nothing.",
        instruction="What to look for, such as: the size options.",
    ),
    _tool(
        "act",
        "Do one thing on the current page: click, type, choose, press a key or scroll. "
        "Success means that the action was sent, so check that the page took it.",
        instruction='One action, such as: click the "Add to cart" button.',
    ),
    _tool(
        "extract",
        "Read data from the current page.",
        instruction="What to read.",
        schema_json='A JSON Schema for the data, as text. For a link, use a string of format "uri".',
    ),
)
FAILURES = {
    "navigate": "Error navigating to {url}",
    "observe": "Error observing page",
    "act": "Error executing action",
    "extract": "Error extracting data",
}


class BrowserTools:
    tools = TOOLS

    def __init__(self, session: Session) -> None:
        self._session = session

    async def call(self, name: str, arguments: dict[str, Any]) -> ToolOutput:
        try:
            text, failed = await getattr(self, f"_{name}")(arguments)
        except StepError as error:
            text, failed = f"{FAILURES[name].format(url=str(arguments.get('url'))[:500])}: {error}", True
        if len(text) > MAX_RESULT:
            text = f"{text[:MAX_RESULT]}\n(cut off after {MAX_RESULT:,} characters)"
        return ToolOutput(self._session.redact(text), failed, await self._session.snapshot())

    async def _navigate(self, arguments: dict[str, Any]) -> tuple[str, bool]:
        url = _text(arguments, "url").strip()
        opened = self._session.watch.opened
        await self._session.goto(_absolute(url, opened[-1] if opened else ""))
        return f"Navigated to {url}", False

    async def _observe(self, arguments: dict[str, Any]) -> tuple[str, bool]:
        actions = await self._session.observe(_text(arguments, "instruction"))
        found = [{"description": a.description, "selector": a.selector, "method": a.method} for a in actions]
        return _json(found) if found else "No matching elements found", False

    async def _act(self, arguments: dict[str, Any]) -> tuple[str, bool]:
        result = await self._session.act(_text(arguments, "instruction"))
        return f"{'Success' if result.success else 'Failed'}: {result.message}", not result.success

    async def _extract(self, arguments: dict[str, Any]) -> tuple[str, bool]:
        try:
            schema = parse_schema(arguments["schema_json"])
        except ValueError as error:
            return f"Error parsing schema JSON: {error}", True
        return _json(await self._session.extract(_text(arguments, "instruction"), schema)), False


def _text(arguments: dict[str, Any], name: str) -> str:
    value = arguments[name]
    if not isinstance(value, str) or not value.strip() or len(value) > MAX_ARGUMENT:
        raise StepError(f"{name} must be text of 1 to {MAX_ARGUMENT:,} characters")
    return storable(value)


def _absolute(url: str, current: str) -> str:
    try:
        return urljoin(current, url) if url.startswith(("/", "?")) else url
    except ValueError as error:
        raise StepError(str(error)) from None


def _json(data: Any) -> str:
    return json.dumps(data, indent=2, ensure_ascii=False)
