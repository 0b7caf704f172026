"""Reading a page's state, for evals to return.

Nothing here waits for an element. Where a model has left the page, waiting would end in an error, and
that should be a wrong answer.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from playwright.async_api import FrameLocator, Locator, Page
else:
    # Every command lists the bundled evals, and importing Playwright would slow each one.
    FrameLocator = Locator = Page = Any

Reading = Literal["text", "value", "checked", "id", "href"]

_READINGS: dict[Reading, str] = {
    "text": r"node => (node.innerText ?? node.textContent).replace(/\s+/g, ' ').trim()",
    "value": "node => node.value ?? null",
    "checked": "node => node.checked ?? node.ariaChecked === 'true'",
    # A model may name a field's label or the text in a button. Either leads to the same control.
    "id": "node => (node.closest('label')?.control ?? node).closest('[id]')?.id ?? null",
    "href": "node => node.closest('a')?.href ?? null",
}
_STEP = re.compile(r"(?:\*\[name\(\)='(?P<prefixed>[^']+)'\]|(?P<tag>[^/\[]+))(?:\[(?P<place>\d+)\])?")


@dataclass(frozen=True)
class Element:
    """Something that `observe` found. Pass it to `act` to use it with no further model call."""

    selector: str
    description: str = ""
    method: str = "click"
    arguments: Sequence[str] = ()

    def locator(self, page: Page) -> Locator:
        """The same element for Playwright, through frames and open shadow roots."""
        # XPath stops at a shadow root and misses SVG. Playwright's CSS does neither.
        scope: Page | FrameLocator = page
        path: list[str] = []
        steps = list(_STEP.finditer(self.selector.removeprefix("xpath=")))
        for step in steps:
            tag = (step["prefixed"] or step["tag"]).replace(":", r"\:")
            path.append(f"{tag}:nth-of-type({step['place'] or 1})")
            if tag in ("iframe", "frame") and step is not steps[-1]:
                scope, path = scope.frame_locator(" > ".join(path)), []
        return scope.locator(" > ".join(path) or "html").first


async def read(locator: Locator, reading: Reading = "text") -> Any:
    """None where there is no such element."""
    return await locator.first.evaluate(_READINGS[reading]) if await locator.count() else None


async def ids_of(page: Page, elements: Iterable[Element]) -> list[str | None]:
    """Which elements these are, each once: its `id`, or else that of its nearest ancestor with one."""
    return list(dict.fromkeys([await read(element.locator(page), "id") for element in elements]))


async def form_values(form: Locator) -> dict[str, str]:
    """What a form would send, leaving out empty fields. A file gives its name."""
    return await form.evaluate_all(
        """([form]) => {
            const values = {};
            for (const [name, field] of new FormData(form)) {
                const value = field.name ?? field;
                if (value) values[name] = Object.hasOwn(values, name) ? `${values[name]}, ${value}` : value;
            }
            return values;
        }"""
    )
