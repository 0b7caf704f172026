from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tasks_app.evals.find import Find
from tasks_app.evals.page import Page
from tasks_app.evals.stagehand import Stagehand
from verifiers.fuzzy import DEFAULT_THRESHOLD


@dataclass(frozen=True)
class Case:
    """One test case, and so one task. Its values must be convertible to JSON."""

    input: Any = None
    expected: Any = None
    name: str = ""
    """By default its position, from 1."""
    solution: Find | Mapping[str, Find] | None = None
    """For `baseline/reference`. In a mapping, the first key that an instruction contains picks the rule."""


class Eval:
    """Subclass this. The subclass's docstring is its description, unless it sets one."""

    name: str = ""
    """By default the file's name."""
    description: str = ""
    categories: Sequence[str] = ()
    cases: Sequence[Case] = ()

    url: str = ""
    """Opened before `setup`."""
    hosts: Sequence[str] = ()
    """Sites that the browser may open, besides those of the URLs in the file."""

    exact_match: bool = True
    """False lets text differ a little, down to `threshold`. Numbers must still agree."""
    threshold: float = DEFAULT_THRESHOLD
    any_order: bool = False
    timeout: float = 180
    """Seconds for one try: `setup`, `task` and `validate` together."""
    retries: int = 0
    """Further tries after an error. A wrong answer is final."""

    async def setup(self, page: Page) -> None:
        """Bring the page to where the task begins."""

    async def task(self, stagehand: Stagehand, page: Page, input: Any) -> Any:
        """Do the work, and return what is to be scored."""
        raise NotImplementedError

    def validate(self, result: Any, expected: Any) -> bool:
        """Define this to judge the result yourself, in place of the comparison."""
        raise NotImplementedError
