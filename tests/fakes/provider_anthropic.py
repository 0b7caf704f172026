"""The Messages API, with the rules that the real one enforces."""

import json
from hashlib import sha256
from uuid import uuid4

from tests.fakes.provider_script import Request, require

STOPS = {"length": "max_tokens", "refusal": "refusal", "context": "model_context_window_exceeded"}


def error(fail):
    return {"type": "error", "error": {"type": fail.code or "api_error", "message": fail.message}}


def read_messages(body):
    system = "".join(block["text"] for block in _blocks(body.get("system", [])))
    request = Request("messages", body, system=system)
    require(isinstance(body.get("max_tokens"), int), "max_tokens: Field required")
    require(body.get("thinking", {}).get("budget_tokens", 0) < body["max_tokens"], "max_tokens is too small")
    require("reasoning_effort" not in body, "reasoning_effort: Extra inputs are not permitted")
    require(
        body["messages"] and body["messages"][0]["role"] == "user", "The first message must be the user's"
    )
    for tool in body.get("tools", ()):
        require(tool["input_schema"].get("type") == "object", "input_schema.type: must be 'object'")
        request.tools.append(tool["name"])
    if wanted := body.get("output_config", {}).get("format"):
        request.schema = wanted["schema"]
        _require_supported(request.schema)

    unanswered, marks = set(), "cache_control" in body
    for message in body["messages"]:
        blocks = _blocks(message["content"])
        require(blocks, "messages must have non-empty content")
        marks += sum("cache_control" in block for block in blocks)
        if message["role"] == "assistant":
            request.turn += 1
            unanswered = _read_assistant(blocks)
        else:
            require(message["role"] == "user", "Unexpected role")
            _read_user(request, blocks, unanswered)
    require(not unanswered, "tool_use ids were found without tool_result blocks immediately after")
    require(marks <= 4, "A maximum of 4 blocks with cache_control may be provided")
    return request


def write_messages(request, say):
    content = []
    if say.thinking:
        content.append({"type": "thinking", "thinking": say.thinking, "signature": _signature(say.thinking)})
    if say.text:
        content.append({"type": "text", "text": say.text})
    for call in say.calls:
        identifier = f"toolu_{uuid4().hex}{'_thought' if say.thinking else ''}"
        content.append({"type": "tool_use", "id": identifier, "name": call.name, "input": _input(call)})
    reply = {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": request.model,
        "content": content,
        "stop_reason": STOPS.get(say.stop, "tool_use" if say.calls else "end_turn"),
    }
    if tokens := say.usage:
        reply["usage"] = {
            "input_tokens": tokens.input,
            "output_tokens": tokens.output,
            "cache_read_input_tokens": tokens.cache_read,
            "cache_creation_input_tokens": tokens.cache_write,
        }
    return reply


def _blocks(content):
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    for block in blocks:
        require(block["type"] != "text" or block["text"].strip(), "text content blocks must be non-empty")
    return blocks


def _read_assistant(blocks):
    calls = [block for block in blocks if block["type"] == "tool_use"]
    thoughts = [block for block in blocks if block["type"] == "thinking"]
    for block in thoughts:
        require(block["signature"] == _signature(block["thinking"]), "Invalid signature in thinking block")
    for block in calls:
        require(isinstance(block["input"], dict), "tool_use.input: Input should be a valid dictionary")
        require(thoughts or not block["id"].endswith("_thought"), "Expected a thinking block")
    return {block["id"] for block in calls}


def _read_user(request, blocks, unanswered):
    for block in blocks:
        if block["type"] == "tool_result":
            require(block["tool_use_id"] in unanswered, "unexpected tool_use_id in tool_result blocks")
            unanswered.remove(block["tool_use_id"])
            request.results.append(block.get("content", ""))
        elif block["type"] == "image":
            require(block["source"]["media_type"] == "image/jpeg", "Image does not match its media type")
            request.images += 1
        else:
            request.prompt = request.prompt or block["text"]
    require(not unanswered, "tool_use ids were found without tool_result blocks immediately after")


def _require_supported(schema):
    unsupported = {"minimum", "maximum", "minLength", "maxLength", "maxItems", "oneOf", "not"} & schema.keys()
    require(not unsupported, f"output_config.format.schema: {sorted(unsupported)} is not supported")
    require({"type", "anyOf", "allOf", "$ref", "enum", "const"} & schema.keys(), "Schema type is missing")
    if schema.get("type") == "object":
        require(schema.get("additionalProperties") is False, "schema: 'additionalProperties' must be false")
    named = [*schema.get("properties", {}).values(), *schema.get("$defs", {}).values()]
    for inner in [*named, *schema.get("anyOf", ()), *([schema["items"]] if "items" in schema else [])]:
        _require_supported(inner)


def _signature(thinking):
    return sha256(thinking.encode()).hexdigest()


def _input(call):
    """A call that was cut off arrives with an empty input."""
    try:
        return json.loads(call.arguments) if isinstance(call.arguments, str) else call.arguments
    except ValueError:
        return {}
