"""Where a task's browser runs, and which sites it may open."""

import os

from tasks_app.carts.profiles import profile_for

from runs.browser.bounds import Bounds
from runs.options import RunOptions
from tasks_app.spec import TaskSpec

KEY_VAR = "BROWSERBASE_API_KEY"
PROJECT_VAR = "BROWSERBASE_PROJECT_ID"


def uses_browserbase(options: RunOptions, task: TaskSpec, bounds: Bounds) -> bool:
    if options.browser:
        return options.browser == "browserbase"
    # Live sites turn away robots, which is what Browserbase is for. It cannot reach a private address.
    return task.kind in ("cart", "browse") and bounds.is_public and bool(os.environ.get(KEY_VAR))


def hosts_of(task: TaskSpec) -> list[str]:
    """The hosts besides that of `start_url`: those that the task lists, and its store's."""
    listed = task.info.get("hosts") or []
    profile = profile_for(str(task.info.get("site", ""))) if task.kind == "cart" else None
    return [*(listed if isinstance(listed, list) else [listed]), *(profile.hosts if profile else ())]
