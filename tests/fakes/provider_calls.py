"""Calling a model as a rollout does, without a run."""

import asyncio
from contextlib import aclosing

from runs.agents.naming import resolve
from runs.agents.protocol import Question, Tool, ToolResult
from runs.agents.registry import open_model
from tasks_app.spec import TaskSpec

PROTOCOLS = ["anthropic/claude-haiku-4-5", "openai/gpt-5.4", "google/gemini-2.5-flash"]
TASK = TaskSpec("task", "prompt", "What is 2 + 3?", {})
LOOK_UP = Tool(
    "look_up",
    "Look up the price of a product.",
    {"type": "object", "properties": {"product": {"type": "string"}}, "required": ["product"]},
)


def opened(model):
    return aclosing(open_model(resolve(model) if isinstance(model, str) else model))


def talk(model, prompt=TASK.prompt, *, system="", tools=(), result="$4", waits=None, turns=30):
    """Every reply, up to the first that calls no tool. `waits` collects (seconds, reason)."""
    waits = [] if waits is None else waits

    async def converse():
        async with opened(model) as client:
            chat = client.chat(
                task=TASK, system=system, tools=tools, on_wait=lambda *wait: waits.append(wait)
            )
            replies = [await chat.send(prompt)]
            while replies[-1].tool_calls and len(replies) < turns:
                replies.append(await chat.send([ToolResult(call, result) for call in replies[-1].tool_calls]))
            return replies

    return asyncio.run(converse())


def ask(model, schema, prompt="Read the page.", *, images=()):
    async def answer():
        async with opened(model) as client:
            question = Question("Extraction", "You read pages.", prompt, schema, images)
            return await client.answer(question, task=TASK, on_wait=lambda *wait: None)

    return asyncio.run(answer())
