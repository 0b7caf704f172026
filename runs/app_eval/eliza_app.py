"""An elizaOS app, as a command agent."""

import os
from collections.abc import Sequence
from pathlib import Path

from runs.agents.command.settings import CommandSettings
from runs.agents.protocol import ModelSpec
from tasks_app.errors import BadInput

ENTRY_POINT = Path("packages/agent/src/bin.ts")


def find_root(given: str = "") -> Path | None:
    """The folder given, else that of ELIZA_APP_ROOT, else the nearest app from the current folder upward."""
    if named := given or os.environ.get("ELIZA_APP_ROOT"):
        root = Path(named).expanduser().absolute()
        if not (root / ENTRY_POINT).is_file():
            raise BadInput(f"{root} is not the root of an elizaOS app: it has no {ENTRY_POINT}.")
        return root
    folders = (Path.cwd(), *Path.cwd().parents)
    return next((folder for folder in folders if (folder / ENTRY_POINT).is_file()), None)


def benchmark_command(root: Path, timeout_ms: int, *, server: bool = False) -> list[str]:
    mode = ["--server"] if server else []
    return ["bun", "run", str(root / ENTRY_POINT), "benchmark", *mode, "--timeout", str(timeout_ms)]


def app_model(root: Path, command: list[str], *, env: Sequence[str] = (), **constants: str) -> ModelSpec:
    settings = CommandSettings(
        server="--server" in command,
        env=["ELIZA_*", "BUN_*", *env],
        constants={"ELIZA_HEADLESS": "1", **constants},
        cwd=str(root),
    )
    name = root.resolve().name[:100]
    return ModelSpec(f"command/{name}", "command", name, params=settings.model_dump(), command=command)
