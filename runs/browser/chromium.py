"""Finding a full Chromium. Stagehand is an extension, which the headless shell cannot load."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_dir

from tasks_app.errors import BadInput

NAMES = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
DOWNLOADED = ("chromium-*/chrome-linux*/chrome", "chromium-*/chrome-mac*/*.app/Contents/MacOS/*")
INSTALL_SECONDS = 600


def find_chromium() -> str:
    if named := os.environ.get("EVALSITE_CHROMIUM"):
        if found := shutil.which(named):
            return found
        raise BadInput(f"EVALSITE_CHROMIUM is {named}, which is not a program. Set it to Chromium's path.")
    for name in (*NAMES, *_downloaded()):
        if found := shutil.which(name):
            return found
    raise BadInput(
        "Chromium was not found. Install it with `sudo apt install chromium` or "
        f"`{sys.executable} -m playwright install --with-deps --no-shell chromium`, "
        "or set EVALSITE_CHROMIUM to its path."
    )


def ensure_chromium() -> str:
    """Find Chromium, and first have Playwright download it if there is none."""
    try:
        return find_chromium()
    except BadInput:
        if os.environ.get("EVALSITE_CHROMIUM"):
            raise
    install = [sys.executable, "-m", "playwright", "install", "--no-shell", "chromium"]
    with suppress(subprocess.TimeoutExpired):
        subprocess.run(install, stdout=sys.__stderr__, stderr=subprocess.DEVNULL, timeout=INSTALL_SECONDS)
    return find_chromium()


def _downloaded() -> list[str]:
    folder = Path(os.environ.get("PLAYWRIGHT_BROWSERS_PATH") or user_cache_dir("ms-playwright"))
    return sorted((str(path) for pattern in DOWNLOADED for path in folder.glob(pattern)), reverse=True)
