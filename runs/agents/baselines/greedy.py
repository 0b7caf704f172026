"""A shopper in a hurry: it adds the first thing that fits each line of the request, and never looks back.

It knows only the prompt, its tools' results, and that shops have a search page.
"""

import json
import re
from collections import defaultdict
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from urllib.parse import urlencode, urljoin

from runs.agents.baselines.script import Script, ScriptedChat, Step
from runs.agents.protocol import Chat, Model, OnWait, Tool
from tasks_app.spec import TaskSpec

ITEM = re.compile(r'(?P<quantity>\b\d{1,3}\b)?(?P<how>[^"\d]*)"(?P<name>[^"]+)"(?P<rest>.*)')
OPTION = re.compile(r'\b([A-Z][a-z]+)\b(?:[^",:]*:)? "([^"]+)"')
DISMISS = "click the button to reject cookies or say no thanks"


@dataclass(frozen=True)
class Item:
    name: str
    quantity: int
    options: dict[str, str]
    is_category: bool
    rank: int = 0
    """Which search result to take, for a category."""


class Greedy(Model):
    def chat(self, *, task: TaskSpec, system: str, tools: Sequence[Tool], on_wait: OnWait) -> Chat:
        address = re.search(r"https?://\S+[\w/]", system) if tools else None
        return ScriptedChat(_shop(address[0] if address else "", read_items(task.prompt) if address else []))


def read_items(prompt: str) -> list[Item]:
    """One for each line that names something in quotes."""
    items = []
    for line in prompt.splitlines():
        if not (found := ITEM.search(line[:500])):
            continue
        name, quantity, options = (
            found["name"],
            int(found["quantity"] or 1),
            dict(OPTION.findall(found["rest"])),
        )
        is_category = "category" in found["rest"]
        if is_category and "different" in found["how"]:
            items += [Item(name, 1, options, True, rank) for rank in range(quantity)]
        else:
            items.append(Item(name, quantity, options, is_category))
    return items


def _shop(address: str, items: list[Item]) -> Script:
    added = []
    for place, item in enumerate(items):
        if place == 0:
            yield _act(DISMISS)
        yield "navigate", {"url": urljoin(address, f"search?{urlencode({'q': item.name})}")}
        if place == 0:
            yield _act(DISMISS)
        title = (yield from _search_result(item.rank)) if item.is_category else item.name
        if not title or not _worked((yield _act(f'click the "{title}" link'))):
            continue
        for option, value in item.options.items():
            yield _act(f'select "{value}" from the "{option}" options')
        if item.quantity > 1 and not _worked(
            (yield _act(f'type "{item.quantity}" into the "Quantity" field'))
        ):
            yield _act(f'select "{item.quantity}" from the "Quantity" dropdown')
        if _worked((yield _act("click the add to cart, bag or basket button"))):
            added.append(f"{item.quantity} × {title}")
    return f"I pressed the add button for {', '.join(added)}." if added else "I found nothing to add."


def _search_result(rank: int) -> Generator[Step, str, str]:
    """Results are the longest run of links that are built alike, in the page's main part if it has one."""
    listed = yield "observe", {"instruction": "all links"}
    try:
        links = json.loads(listed)
    except ValueError:
        return ""
    runs = defaultdict(list)
    for link in links:
        runs[re.sub(r"\[\d+\]", "", link["selector"])].append(link["description"].removeprefix("link: "))
    titles = runs[max(runs, key=lambda path: ("/main" in path, "/nav" not in path, len(runs[path])))]
    return titles[rank] if rank < len(titles) else ""


def _act(instruction: str) -> Step:
    return "act", {"instruction": instruction}


def _worked(result: str) -> bool:
    return result.startswith("Success")
