"""The formats, one module each.

A module that reads has `recognises(bundle) -> bool` and `read(bundle, model) -> Source`. One that writes
has `write(chosen)`, which yields bytes or, for a folder, each file's name and its bytes.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

from tasks_app.errors import BadInput

if TYPE_CHECKING:
    from runs.exchange.bundle import Bundle
    from runs.exchange.chosen import Chosen
    from runs.exchange.source import Source


@dataclass(frozen=True)
class Writer:
    module: str
    file_name: str
    media_type: str
    is_folder: bool = False

    def write(self, chosen: "Chosen") -> Iterator[Any]:
        return _module(self.module).write(chosen)


READERS = ("verifiers_results", "jsonl", "inspect_log")
WRITERS = {
    "csv": Writer("spreadsheet", "run-{run}.csv", "text/csv; charset=utf-8"),
    "jsonl": Writer("jsonl", "run-{run}.jsonl", "application/x-ndjson"),
    "verifiers": Writer("verifiers_export", "run-{run}-verifiers.zip", "application/zip", is_folder=True),
    "stagehand": Writer("stagehand_summary", "eval-summary.json", "application/json"),
}


def read(bundle: "Bundle", model: str) -> "Source":
    for module in map(_module, READERS):
        if module.recognises(bundle):
            return module.read(bundle, model)
    if (logs := bundle.inspect_logs()) and bundle.name not in logs:
        raise BadInput(
            f"{bundle.name} holds Inspect logs. Import one at a time, such as {bundle.path_of(logs[0])}."
        )
    raise BadInput(
        f"{bundle.name} holds no results that can be imported. Give a verifiers run (its folder, its "
        "results.jsonl or a zip), an Inspect log (.eval or .json), or an evalsite export (.jsonl)."
    )


def writer(name: str) -> Writer:
    if name not in WRITERS:
        raise BadInput(f"There is no format {name[:40]!r}. Use one of {', '.join(WRITERS)}.")
    return WRITERS[name]


def _module(name: str) -> ModuleType:
    return import_module(f"{__name__}.{name}")
