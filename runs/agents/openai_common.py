"""What Responses and Chat Completions have in common."""

import json
from base64 import b64encode
from typing import Any

from runs.agents import structured
from runs.agents.api_model import ApiModel, Json, counted
from runs.agents.openai_sdk import openai
from runs.agents.protocol import Tool
from runs.usage import Usage


class OpenAIModel(ApiModel):
    sdk = openai

    def connect(self, **settings: Any) -> Any:
        return openai.AsyncOpenAI(admin_api_key="", **settings)


def function(tool: Tool) -> Json:
    return {"name": tool.name, "description": tool.description, "parameters": tool.parameters}


def output_format(name: str, schema: Json) -> Json:
    strict = structured.closed(schema, strict=True)
    return {"name": name, "schema": strict or schema, "strict": strict is not None}


def image_url(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{b64encode(jpeg).decode()}"


def replayable(arguments: str) -> str:
    """Servers that render a chat template refuse a history that holds broken arguments."""
    try:
        return arguments if isinstance(json.loads(arguments), dict) else "{}"
    except (ValueError, RecursionError):
        return "{}"


def usage_of(body: Json, prompt_field: str, output_field: str) -> Usage:
    try:
        usage = body["usage"]
        prompt, details = usage[prompt_field], usage.get(f"{prompt_field}_details") or {}
        read, written = details.get("cached_tokens") or 0, details.get("cache_write_tokens") or 0
        # Gemini bills its thinking as output, but counts it only in the total.
        output = max(usage[output_field], (usage.get("total_tokens") or 0) - prompt)
        return counted(input=prompt - read - written, output=output, cache_read=read, cache_write=written)
    except (LookupError, TypeError, AttributeError):
        return Usage(calls=1, unpriced=1)
