"""Where a task's browser runs, and which sites it may open."""

import os
import re
from typing import Any

from runs.browser.bounds import Bounds
from runs.options import RunOptions
from tasks_app.spec import TaskSpec

KEY_VAR = "BROWSERBASE_API_KEY"
PROJECT_VAR = "BROWSERBASE_PROJECT_ID"
LOCATION = re.compile(r"(?P<country>[A-Z]{2})(?:-(?P<state>[A-Z]{2}))?(?:/(?P<city>[\w ]+))?", re.IGNORECASE)


def uses_browserbase(options: RunOptions, task: TaskSpec, bounds: Bounds) -> bool:
    if options.browser:
        return options.browser == "browserbase"
    # Live sites turn away robots, which is what Browserbase is for. It cannot reach a private address.
    return task.kind in ("cart", "browse") and bounds.is_public and bool(os.environ.get(KEY_VAR))


def proxy_settings(options: RunOptions, task: TaskSpec) -> Any:
    """Browserbase's `proxies`, placed by the task's `location`. ValueError if that names no place."""
    location = task.info.get("location")
    if not (options.proxies and location):
        return options.proxies
    if isinstance(location, str) and (found := LOCATION.fullmatch(location)):
        location = {part: value.upper() for part, value in found.groupdict().items() if value}
    if not (isinstance(location, dict) and location.get("country")):
        raise ValueError("location must look like GB, US-NY or US-NY/New York")
    return [{"type": "browserbase", "geolocation": location}]


def hosts_of(task: TaskSpec) -> list[str]:
    """The hosts besides that of `start_url`: those that the task lists, and its store's."""
    listed = task.info.get("hosts") or []
    hosts = [*listed] if isinstance(listed, list) else [listed]
    if task.kind == "cart":
        from tasks_app.carts.profiles import profile_for

        if profile := profile_for(str(task.info.get("site", ""))):
            hosts += profile.hosts
    return hosts
