"""Chat Completions, as Google, OpenRouter, Prime, Ollama and compatible servers speak it."""

import json
from collections.abc import Sequence
from typing import Any
from uuid import uuid4

from runs.agents.api_model import Json
from runs.agents.openai_common import OpenAIModel, function, image_url, output_format, replayable, usage_of
from runs.agents.protocol import Reply, Tool, ToolCall, ToolResult

_STOPS: dict[str, Any] = {"length": "length", "model_length": "context", "content_filter": "refusal"}
# Gemini's thought signatures, and OpenRouter's and DeepSeek's reasoning, must come back with a tool's result.
_REPLAYED = ("extra_content", "reasoning_details", "reasoning_content")


class ChatCompletionsModel(OpenAIModel):
    path = "/chat/completions"

    def opening(self, system: str, tools: Sequence[Tool]) -> tuple[Json, list[Json]]:
        fields: Json = {}
        if tools:
            fields["tools"] = [{"type": "function", "function": function(tool)} for tool in tools]
            if self.spec.provider == "openrouter" and self.spec.model_id.startswith("anthropic/"):
                fields["cache_control"] = {"type": "ephemeral"}
        return fields | self.spec.params, [{"role": "system", "content": system}] if system else []

    def user_message(self, text: str, images: Sequence[bytes]) -> Json:
        parts = [{"type": "image_url", "image_url": {"url": image_url(image)}} for image in images]
        return {"role": "user", "content": [*parts, {"type": "text", "text": text}] if parts else text}

    def tool_messages(self, results: Sequence[ToolResult]) -> list[Json]:
        return [
            {"role": "tool", "tool_call_id": result.call.id, "content": result.text} for result in results
        ]

    def with_schema(self, fields: Json, name: str, schema: Json) -> Json:
        return fields | {
            "response_format": {"type": "json_schema", "json_schema": output_format(name, schema)}
        }

    def read(self, body: Json) -> tuple[Reply, list[Json]]:
        choice = body["choices"][0]
        finish = choice.get("finish_reason") or ""
        if finish == "error":
            raise ValueError("the model failed halfway")
        # A filtered reply may have no message at all.
        message = choice.get("message") or {} if finish in _STOPS else choice["message"]
        text, refusal = _text(message.get("content")), _text(message.get("refusal"))
        said = {"role": "assistant", "content": text, **_replayed(message)}

        calls: dict[str, ToolCall] = {}
        for sent in message.get("tool_calls") or ():
            call = _tool_call(sent, taken=calls)
            calls[call.id] = call
            called = {"name": call.name, "arguments": replayable(call.arguments)}
            replay = {"id": call.id, "type": "function", "function": called, **_replayed(sent)}
            said.setdefault("tool_calls", []).append(replay)
        if calls and not text:
            said["content"] = None

        reply = Reply(
            text=text or refusal,
            tool_calls=tuple(calls.values()),
            stop="refusal" if refusal else _STOPS.get(finish, "done"),
            usage=usage_of(body, "prompt_tokens", "completion_tokens"),
            reasoning=_text(message.get("reasoning") or message.get("reasoning_content")),
        )
        return reply, [said]


def _tool_call(sent: Json, *, taken: dict[str, ToolCall]) -> ToolCall:
    # Some servers leave ids out or repeat them, and some send the arguments already parsed.
    identifier = str(sent.get("id") or "")
    if not identifier or identifier in taken:
        identifier = f"call_{uuid4().hex[:24]}"
    called = sent.get("function") or {}
    arguments = called.get("arguments")
    if not isinstance(arguments, str):
        arguments = "" if arguments is None else json.dumps(arguments)
    return ToolCall(identifier, str(called.get("name") or "unnamed"), arguments)


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part.get("type") == "text")
    return "" if content is None else str(content)


def _replayed(sent: Json) -> Json:
    return {name: sent[name] for name in _REPLAYED if sent.get(name) is not None}
