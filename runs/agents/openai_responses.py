"""OpenAI's Responses API, which its reasoning models need in order to use tools."""

from collections.abc import Sequence
from typing import Any

from runs.agents.api_model import Json, nested
from runs.agents.openai_common import OpenAIModel, function, image_url, output_format, usage_of
from runs.agents.protocol import Reply, Tool, ToolCall, ToolResult


class ResponsesModel(OpenAIModel):
    path = "/responses"
    history_field = "input"

    def opening(self, system: str, tools: Sequence[Tool]) -> tuple[Json, list[Json]]:
        # Nothing is kept at OpenAI. Reasoning comes back encrypted, and is replayed with the history.
        fields: Json = {"store": False, **self.spec.params}
        if "max_tokens" in fields:
            fields["max_output_tokens"] = fields.pop("max_tokens")
        if effort := fields.pop("reasoning_effort", None):
            fields = nested(fields, "reasoning", effort=effort)
        if system:
            fields["instructions"] = system
        if tools:
            fields["tools"] = [{"type": "function", "strict": False, **function(tool)} for tool in tools]
        return fields, []

    def user_message(self, text: str, images: Sequence[bytes]) -> Json:
        parts = [{"type": "input_image", "image_url": image_url(image), "detail": "auto"} for image in images]
        return {"role": "user", "content": [*parts, {"type": "input_text", "text": text}] if parts else text}

    def tool_messages(self, results: Sequence[ToolResult]) -> list[Json]:
        return [{"type": "function_call_output", "call_id": r.call.id, "output": r.text} for r in results]

    def with_schema(self, fields: Json, name: str, schema: Json) -> Json:
        return nested(fields, "text", format={"type": "json_schema", **output_format(name, schema)})

    def read(self, body: Json) -> tuple[Reply, list[Json]]:
        if body.get("status") in ("failed", "cancelled", "queued", "in_progress"):
            raise ValueError("the response has no result")
        items = body["output"]
        messages = [item for item in items if item["type"] == "message"]
        # What a model says on its way to the answer is not the answer.
        answers = [item for item in messages if item.get("phase") != "commentary"] or messages
        parts = [part for item in answers for part in item["content"]]
        thoughts = [
            part for item in items if item["type"] == "reasoning" for part in item.get("summary") or ()
        ]

        stop: Any = "refusal" if any(part["type"] == "refusal" for part in parts) else "done"
        usage = usage_of(body, "input_tokens", "output_tokens")
        limit = self.spec.params.get("max_tokens") or self.spec.params.get("max_output_tokens")
        # Ollama calls a reply completed even where the limit cut it off.
        if body.get("status") == "incomplete" or usage.output == limit:
            filtered = (body.get("incomplete_details") or {}).get("reason") == "content_filter"
            stop = "refusal" if filtered else "length"
        reply = Reply(
            text="".join(part.get("text") or part.get("refusal") or "" for part in parts),
            tool_calls=[_tool_call(item) for item in items if item["type"] == "function_call"],
            stop=stop,
            usage=usage,
            reasoning="\n\n".join(part["text"] for part in thoughts),
        )
        return reply, items


def _tool_call(item: Json) -> ToolCall:
    return ToolCall(str(item["call_id"]), str(item["name"]), str(item.get("arguments") or ""))
