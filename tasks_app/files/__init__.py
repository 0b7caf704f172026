"""Task files. Uploads, the API and the command line all come through `read_tasks`."""

import csv
import io
import json
from pathlib import PurePath

import yaml

from tasks_app.errors import BadInput
from tasks_app.spec import TaskSpec

SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".yaml", ".yml", ".xlsx")
MAX_BYTES = 50 * 2**20


def read_tasks(name: str, content: bytes) -> list[TaskSpec]:
    suffix = PurePath(name).suffix.lower()
    text = content.decode("utf-8-sig")
    if suffix in (".csv", ".tsv"):
        rows = list(
            csv.DictReader(io.StringIO(text, newline=""), delimiter="," if suffix == ".csv" else "\t")
        )
    elif suffix in (".jsonl", ".ndjson"):
        rows = [json.loads(line) for line in text.split("\n") if line.strip()]
    elif suffix in (".json", ".yaml", ".yml"):
        rows = yaml.load(text, yaml.BaseLoader)
    else:
        raise BadInput(f"{name} is not a task file.")
    return [
        TaskSpec(
            str(row.get("id") or f"task-{number}"),
            "prompt",
            row["prompt"],
            {"type": "exact", "expected": str(row["expected"])},
            categories=(row["category"],) if row.get("category") else (),
        )
        for number, row in enumerate(rows, 1)
    ]
