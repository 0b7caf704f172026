"""Chat Completions and Responses, with the rules that the real APIs enforce."""

import json
import re
from uuid import uuid4

from tests.fakes.provider_script import Request, require

NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")


def error(fail):
    return {"error": {"message": fail.message, "type": "invalid_request_error", "code": fail.code}}


def read_chat(body):
    request = Request("chat", body)
    require(body.get("messages"), "'messages' must not be empty.")
    require(body.get("tools") != [], "'tools' must not be an empty array.")
    for tool in body.get("tools", ()):
        require(tool["type"] == "function", "Unknown tool type.")
        request.tools.append(_tool_name(tool["function"]))
    if (wanted := body.get("response_format", {})).get("type") == "json_schema":
        request.schema = _schema(wanted["json_schema"])

    unanswered = set()
    for message in body["messages"]:
        role = message["role"]
        if role == "tool":
            require(message["tool_call_id"] in unanswered, "A 'tool' message must answer a tool call.")
            require(isinstance(message["content"], str), "A tool message's content must be a string.")
            unanswered.remove(message["tool_call_id"])
            request.results.append(message["content"])
            continue
        require(not unanswered, "'tool_calls' must be followed by a tool message for each id.")
        if role == "assistant":
            calls = message.get("tool_calls")
            require(calls != [], "'tool_calls' must not be an empty array.")
            require(calls or isinstance(message["content"], str), "'content' must be a string.")
            for call in calls or ():
                require(call["id"] and call["id"] not in unanswered, "Each tool call needs an id of its own.")
                require(call["type"] == "function" and call["function"]["name"], "Invalid tool call.")
                # Ollama and vLLM parse past arguments to render their chat template.
                require(isinstance(json.loads(call["function"]["arguments"]), dict), "Invalid arguments.")
                unanswered.add(call["id"])
            request.turn += 1
        elif role == "system":
            request.system = message["content"]
        else:
            require(role == "user", f"Invalid role {role!r}.")
            _read_user(request, message["content"], "text", lambda part: part["image_url"]["url"])
    require(not unanswered, "'tool_calls' must be followed by a tool message for each id.")
    return request


def write_chat(request, say):
    message = {"role": "assistant", "content": say.text or (None if say.calls else say.text), "refusal": None}
    if say.stop == "refusal":
        message |= {"content": None, "refusal": say.text}
    if say.thinking:
        message["reasoning"] = say.thinking
    if say.calls:
        message["tool_calls"] = [
            {"id": f"call_{uuid4().hex}", "type": "function", "function": _function(call)}
            for call in say.calls
        ]
    finish = "length" if say.stop in ("length", "context") else "tool_calls" if say.calls else "stop"
    reply = {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 0,
        "model": request.model,
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
    }
    return reply | _usage(say.usage, "prompt_tokens", "completion_tokens")


def read_responses(body):
    request = Request("responses", body, system=body.get("instructions", ""))
    for name in ("messages", "max_tokens", "max_completion_tokens", "response_format", "reasoning_effort"):
        require(name not in body, f"Unsupported parameter: {name!r}.")
    for tool in body.get("tools", ()):
        request.tools.append(_tool_name(tool))
        if tool.get("strict"):
            _require_strict(tool["parameters"])
    if (wanted := body.get("text", {}).get("format", {})).get("type") == "json_schema":
        request.schema = _schema(wanted)

    items = body["input"]
    items = [{"role": "user", "content": items}] if isinstance(items, str) else items
    require(items, "'input' must not be empty.")
    unanswered, reasoned, was_ours = set(), set(), False
    for item in items:
        kind = item.get("type", "message")
        is_ours = kind in ("reasoning", "function_call") or item.get("role") == "assistant"
        request.turn += is_ours and not was_ours
        was_ours = is_ours
        if kind == "reasoning":
            require(item.get("encrypted_content") or body.get("store", True), f"Item {item['id']} not found.")
            reasoned.add(item["id"])
        elif kind == "function_call":
            needs = item.get("id", "").partition("_after_")[2]
            require(not needs or needs in reasoned, "A function_call came without its 'reasoning' item.")
            unanswered.add(item["call_id"])
        elif kind == "function_call_output":
            require(item["call_id"] in unanswered, "No tool call found for function call output.")
            unanswered.remove(item["call_id"])
            request.results.append(item["output"])
        elif not is_ours:
            require(item["role"] == "user", "Invalid role.")
            _read_user(request, item["content"], "input_text", lambda part: part["image_url"])
    require(not unanswered, "No tool output found for function call.")
    return request


def write_responses(request, say):
    output, after = [], ""
    if say.thinking:
        summary = [{"type": "summary_text", "text": say.thinking}]
        identifier = f"rs_{uuid4().hex}"
        output.append(
            {"type": "reasoning", "id": identifier, "summary": summary, "encrypted_content": "gAAA"}
        )
        after = f"_after_{identifier}"
    if say.text:
        refusal = {"type": "refusal", "refusal": say.text}
        part = (
            refusal if say.stop == "refusal" else {"type": "output_text", "text": say.text, "annotations": []}
        )
        output.append(
            {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [part]}
        )
    for call in say.calls:
        ids = {"id": f"fc_{uuid4().hex}{after}", "call_id": f"call_{uuid4().hex}"}
        output.append({"type": "function_call", "status": "completed", **ids, **_function(call)})
    cut = say.stop in ("length", "context")
    reply = {
        "id": "resp_1",
        "object": "response",
        "model": request.model,
        "status": "incomplete" if cut else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if cut else None,
        "error": None,
        "output": output,
    }
    return reply | _usage(say.usage, "input_tokens", "output_tokens")


def _read_user(request, content, text_type, image_url):
    for part in [{"type": text_type, "text": content}] if isinstance(content, str) else content:
        if part["type"] == text_type:
            request.prompt = request.prompt or part["text"]
        else:
            require(image_url(part).startswith("data:image/jpeg;base64,"), "Invalid image URL.")
            request.images += 1


def _tool_name(tool):
    require(NAME.fullmatch(tool["name"]), "Invalid tool name.")
    require(tool["parameters"].get("type") == "object", "A tool's parameters must be an object.")
    return tool["name"]


def _schema(wanted):
    require(NAME.fullmatch(wanted["name"]), "Invalid schema name.")
    schema = wanted["schema"]
    require(schema.get("type") == "object", "Invalid schema: the root must have the type 'object'.")
    if wanted.get("strict"):
        _require_strict(schema)
    return schema


def _require_strict(schema):
    require({"type", "anyOf", "$ref"} & schema.keys(), "Invalid schema: it must have a 'type' key.")
    require(not {"allOf", "oneOf", "not", "if"} & schema.keys(), "Invalid schema: keyword not permitted.")
    properties = schema.get("properties", {})
    if schema.get("type") == "object":
        require(schema.get("additionalProperties") is False, "'additionalProperties' must be false.")
        require(set(schema.get("required", ())) == set(properties), "'required' must list every property.")
    items = [schema.get("items", {})] if schema.get("type") == "array" else []
    for inner in [*properties.values(), *schema.get("$defs", {}).values(), *schema.get("anyOf", ()), *items]:
        _require_strict(inner)


def _function(call):
    arguments = call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments)
    return {"name": call.name, "arguments": arguments}


def _usage(tokens, prompt_name, output_name):
    if tokens is None:
        return {}
    prompt = tokens.input + tokens.cache_read + tokens.cache_write
    details = {"cached_tokens": tokens.cache_read, "cache_write_tokens": tokens.cache_write}
    counts = {prompt_name: prompt, output_name: tokens.output, "total_tokens": prompt + tokens.output}
    return {"usage": counts | {f"{prompt_name}_details": details}}
