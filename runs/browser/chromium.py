"""Finding a full Chromium. Stagehand is an extension, which the headless shell cannot load."""

import os
import re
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
NO_SANDBOX_VAR = "EVALSITE_NO_SANDBOX"
SANDBOX_FAILURE = re.compile(
    r"sandboxing failed|No usable sandbox|SUID sandbox helper|Failed to move to new namespace"
)
LIBRARY_FAILURE = re.compile(r"error while loading shared libraries|missing dependencies to run browsers")


def find_chromium() -> str:
    if named := os.environ.get("EVALSITE_CHROMIUM"):
        if found := shutil.which(named):
            return found
        raise BadInput(f"EVALSITE_CHROMIUM is {named}, which is not a program. Set it to Chromium's path.")
    snap = ""
    for found in filter(None, map(shutil.which, (*NAMES, *_downloaded()))):
        if not _is_snap(found):
            return found
        snap = found
    problem = (
        f"{snap} is a snap, whose confinement can keep it from loading Stagehand's extension."
        if snap
        else "Chromium was not found."
    )
    raise BadInput(
        f"{problem} Install Google Chrome, or run "
        f"`{sys.executable} -m playwright install --with-deps --no-shell chromium`, "
        "or set EVALSITE_CHROMIUM to another Chromium's path."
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


def uses_sandbox() -> bool:
    # The sandbox cannot start as root, nor on most CI machines.
    is_root = os.name == "posix" and os.getuid() == 0
    return not (is_root or os.environ.get("CI") or os.environ.get(NO_SANDBOX_VAR) == "1")


def remedy(log: str) -> str:
    """What to do, where the log of a failed start shows that this machine will fail every start."""
    if SANDBOX_FAILURE.search(log):
        return (
            "Chromium's sandbox cannot start on this machine, as is usual on Ubuntu 23.10 and later and in "
            "containers. On a desktop, install Google Chrome and set EVALSITE_CHROMIUM=google-chrome. Or set "
            f"{NO_SANDBOX_VAR}=1, which is safe only for sites that you trust, such as the bundled ones. "
            "Then start evalsite again."
        )
    if LIBRARY_FAILURE.search(log):
        return (
            "Chromium lacks system libraries. "
            f"Install them with `{sys.executable} -m playwright install-deps chromium`."
        )
    return ""


def _is_snap(program: str) -> bool:
    """Ubuntu's `chromium` is a link to `snap`, and its `chromium-browser` a script that runs that link."""
    path = Path(program).resolve()
    with suppress(OSError), path.open("rb") as file:
        head = file.read(4096)
        return path.name == "snap" or (head.startswith(b"#!") and b"/snap/bin/" in head)
    return False


def _downloaded() -> list[str]:
    folder = Path(os.environ.get("PLAYWRIGHT_BROWSERS_PATH") or user_cache_dir("ms-playwright"))
    return sorted((str(path) for pattern in DOWNLOADED for path in folder.glob(pattern)), reverse=True)
