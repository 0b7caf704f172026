"""Take the screenshots in docs/images: the baselines, run for real on bundled cart tasks.

python scripts/screenshots.py
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from runs.browser.chromium import find_chromium

ROOT = Path(__file__).resolve().parent.parent
IMAGES = ROOT / "docs" / "images"
MODELS = ("baseline/reference", "baseline/greedy", "baseline/noop")
PATIENCE_MS = 30 * 60_000


def take(page: Page, name: str) -> None:
    page.mouse.move(0, 0)
    page.screenshot(path=IMAGES / f"{name}.png", animations="disabled")


def photograph(page: Page) -> None:
    page.get_by_role("link", name="New run").click()
    page.get_by_label("Other models").fill(", ".join(MODELS))
    page.get_by_text("More", exact=True).click()
    for label, value in {"Sample": "12", "Trials per task": "2", "Concurrency": "4"}.items():
        page.get_by_label(label).fill(value)
    page.get_by_role("button", name="Launch").click()

    page.locator("#progress", has_text=re.compile(r"\b(5[7-9]|6\d) of")).wait_for()
    page.locator(".live-card:not(.ended) li:nth-child(4)").nth(3).wait_for()
    take(page, "live")
    page.locator("table.grid").wait_for()
    take(page, "run")

    page.goto(f"{page.url}?tab=rollouts&model=baseline/greedy&outcome=failed&sort=-turns")
    page.locator("table.rollouts tbody a").first.click()
    page.locator("#steps a", has_text="select").nth(1).click()
    page.wait_for_load_state("networkidle")
    page.locator(".shot img:visible").evaluate("image => image.decode()")
    page.get_by_text("Final cart").wait_for()
    take(page, "replay")


def main() -> None:
    command = [sys.executable, "-m", "evalsite", "serve", "--no-browser", "--port", "0"]
    with (
        tempfile.TemporaryDirectory() as home,
        subprocess.Popen(
            command, cwd=ROOT, env=os.environ | {"EVALSITE_HOME": home}, stdout=subprocess.PIPE, text=True
        ) as server,
        sync_playwright() as playwright,
    ):
        try:
            browser = playwright.chromium.launch(executable_path=find_chromium())
            page = browser.new_page(viewport={"width": 1440, "height": 900}, device_scale_factor=1.5)
            page.set_default_timeout(PATIENCE_MS)
            page.goto(
                next(found[0] for line in server.stdout or () if (found := re.search(r"http\S+", line)))
            )
            photograph(page)
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
