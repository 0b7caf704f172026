import asyncio
import os
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from django.core.management import CommandParser

from evalsite.management.base import Subcommand
from runs.agents.naming import key_variables
from runs.browser.chromium import find_chromium
from runs.browser.placement import KEY_VAR, PROJECT_VAR

if TYPE_CHECKING:
    from runs.browser.doctor import Finding


class Command(Subcommand):
    help = "Check that the browser stack works, with no model, and say which keys are set."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--browserbase", action="store_true", help="run the checks on Browserbase")
        parser.add_argument("--json", action="store_true", dest="as_json", help="print one JSON document")

    def handle(self, *, browserbase: bool, as_json: bool, **options: Any) -> None:
        keys = {name: bool(os.environ.get(name)) for name in [*key_variables(), KEY_VAR, PROJECT_VAR]}
        out = self.stderr if as_json else self.stdout
        out.write("Keys", str)
        for name, is_set in keys.items():
            out.write(f"  {'set' if is_set else 'not set':9}{name}", str)
        browser = "Browserbase" if browserbase else find_chromium()
        out.write(f"\nBrowser: {browser}", str)
        if browserbase and not keys[KEY_VAR]:
            skipped = f"{KEY_VAR} is not set, so the checks on Browserbase were skipped."
            out.write(f"\n{skipped}", str)
            if as_json:
                self.print_json({"browser": browser, "keys": keys, "checks": [], "skipped": skipped})
            return

        async def examined() -> "list[Finding]":
            from runs.browser.doctor import examine

            findings = []
            async for found in examine("browserbase" if browserbase else "local"):
                findings.append(found)
                line = f"  {'FAILED' if found.problem else 'ok':9}{found.name:24}{found.seconds:4.1f} s"
                out.write(f"{line}  {found.problem}".rstrip(), self.style.ERROR if found.problem else str)
            return findings

        findings = asyncio.run(examined())
        if as_json:
            self.print_json({"browser": browser, "keys": keys, "checks": [asdict(f) for f in findings]})
        if failed := [found.name for found in findings if found.problem]:
            raise self.failure(f"These checks failed: {', '.join(failed)}.")
        out.write(f"\nAll {len(findings)} checks passed.", str)
