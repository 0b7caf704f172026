"""MiniWoB++ (Liu et al., 2018, arXiv:1802.08802) as a suite, where the `miniwob` package is installed."""

from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from tasks_app.spec import TaskSpec

HOST = "miniwob.test"
AGAINST_THE_CLOCK = {
    "button-delay",
    "chase-circle",
    "hover-shape",
    "moving-items",
    "simon-says",
    "stock-market",
}
"""Left out: they score reaction time, so they would rank models by their latency."""


@cache
def pages_folder() -> Path | None:
    # Importing the package would load Gymnasium and Selenium, and only its files are needed.
    found = find_spec("miniwob")
    folder = Path(found.origin).parent / "html" if found and found.origin else None
    return folder if folder and folder.is_dir() else None


def tasks() -> list[TaskSpec]:
    folder = pages_folder()
    if folder is None:
        return []
    release = version("miniwob")
    return [
        TaskSpec(
            name=page.stem,
            kind="miniwob",
            prompt=f"Do what the MiniWoB++ page {page.stem} asks. Each trial is another seeded episode.",
            verifier={"type": "reward"},
            info={"start_url": f"http://{HOST}/miniwob/{page.name}", "release": release},
            categories=(f"miniwob-{page.stem.partition('-')[0]}",),
        )
        for page in sorted((folder / "miniwob").glob("*.html"))
        if page.stem not in AGAINST_THE_CLOCK
    ]
