"""`inspect eval with_inspect.py -T path=FILE [-T tools=true]`"""

from inspect_ai import Task, task
from inspect_ai.dataset import FieldSpec, csv_dataset
from inspect_ai.scorer import exact
from inspect_ai.solver import generate, use_tools
from inspect_ai.tool import tool


@tool
def look():
    async def execute() -> str:
        """Look at the page."""
        return "x" * 500

    return execute


@task
def sums(path: str, tools: bool = False):
    dataset = csv_dataset(path, FieldSpec(input="prompt", target="expected"))
    return Task(dataset, solver=[use_tools(look()), generate()] if tools else generate(), scorer=exact())
