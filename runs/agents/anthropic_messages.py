"""Anthropic's Messages API."""

import json
from base64 import b64encode
from collections.abc import Sequence
from typing import Any

import anthropic

from runs.agents import structured
from runs.agents.api_model import ApiModel, Json, counted, nested
from runs.agents.protocol import Reply, Tool, ToolCall, ToolResult

MAX_TOKENS = 16_000
"""The API needs a limit. This one leaves room for a model that thinks unasked."""

_CACHED = {"cache_control": {"type": "ephemeral"}}
_STOPS: dict[str, Any] = {
    "max_tokens": "length",
    "pause_turn": "length",
    "refusal": "refusal",
    "schema_enforcement_failed": "refusal",
    "model_context_window_exceeded": "context",
}


class AnthropicModel(ApiModel):
    sdk = anthropic
    path = "/v1/messages"

    def connect(self, **settings: Any) -> Any:
        return anthropic.AsyncAnthropic(open_telemetry=False, **settings)

    def opening(self, system: str, tools: Sequence[Tool]) -> tuple[Json, list[Json]]:
        fields: Json = {"max_tokens": MAX_TOKENS}
        match self.spec.params:
            case {"thinking": {"budget_tokens": int(budget)}}:
                fields["max_tokens"] += budget
        # Writing to the cache costs extra, so mark only what is sent again: the system prompt, which
        # rollouts share, and a conversation with tools, where the API moves the mark along each turn.
        if system:
            fields["system"] = [{"type": "text", "text": system, **_CACHED}]
        if tools:
            fields |= {"tools": list(map(_tool, tools)), **_CACHED}
        fields |= self.spec.params
        if effort := fields.pop("reasoning_effort", None):
            fields = nested(fields, "output_config", effort=effort)
        return fields, []

    def user_message(self, text: str, images: Sequence[bytes]) -> Json:
        blocks = list(map(_image, images))
        return {"role": "user", "content": [*blocks, {"type": "text", "text": text}] if blocks else text}

    def tool_messages(self, results: Sequence[ToolResult]) -> list[Json]:
        blocks = [{"type": "tool_result", "tool_use_id": r.call.id, "content": r.text} for r in results]
        return [{"role": "user", "content": blocks}]

    def with_schema(self, fields: Json, name: str, schema: Json) -> Json | None:
        # The SDK's transform closes every object, which would force a free-form one to be empty.
        if (closed := structured.closed(schema, strict=False)) is None:
            return None
        try:
            supported = anthropic.transform_schema(closed)
        except (ValueError, TypeError, AttributeError):
            return None
        return nested(fields, "output_config", format={"type": "json_schema", "schema": supported})

    def read(self, body: Json) -> tuple[Reply, list[Json]]:
        blocks = body["content"] or []
        uses = [block for block in blocks if block["type"] == "tool_use"]
        calls = [ToolCall(str(use["id"]), str(use["name"]), json.dumps(use.get("input"))) for use in uses]
        for use in uses:
            if not isinstance(use.get("input"), dict):
                use["input"] = {}
        usage = body["usage"] if isinstance(body.get("usage"), dict) else {}
        reply = Reply(
            text="".join(block.get("text") or "" for block in blocks if block["type"] == "text"),
            tool_calls=calls,
            stop=_STOPS.get(body.get("stop_reason") or "", "done"),
            usage=counted(
                input=usage.get("input_tokens"),
                output=usage.get("output_tokens"),
                cache_read=usage.get("cache_read_input_tokens"),
                cache_write=usage.get("cache_creation_input_tokens"),
            ),
            reasoning="\n\n".join(block["thinking"] for block in blocks if block.get("thinking")),
        )
        # Thinking blocks go back untouched, since they are signed. The API refuses blank text.
        kept = [block for block in blocks if block["type"] != "text" or (block.get("text") or "").strip()]
        return reply, [{"role": "assistant", "content": kept}] if kept else []


def _tool(tool: Tool) -> Json:
    return {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}


def _image(jpeg: bytes) -> Json:
    source = {"type": "base64", "media_type": "image/jpeg", "data": b64encode(jpeg).decode()}
    return {"type": "image", "source": source}
