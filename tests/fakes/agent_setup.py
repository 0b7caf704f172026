"""Ways to run the fake command agent, and to see what it left."""

import shlex
import sys
from pathlib import Path

import psutil

from runs.agents.protocol import ModelSpec

COMMAND = [sys.executable, "-S", str(Path(__file__).with_name("agent.py"))]


def agent_spec(folder, *, server=False, **params):
    params = {"cwd": str(folder), "server": server, **params}
    return ModelSpec(
        "command/fake", "command", "fake", params=params, command=COMMAND + ["--server"] * server
    )


def eliza_app(folder):
    """Make an app's root, and a `bun` that is the fake agent. Return the root, and the folder for PATH."""
    root, programs = folder / "app", folder / "bin"
    (root / "packages/agent/src").mkdir(parents=True)
    (root / "packages/agent/src/bin.ts").touch()
    programs.mkdir()
    (programs / "bun").write_text(f'#!/bin/sh\nexec {shlex.join(COMMAND)} "$@"\n')
    (programs / "bun").chmod(0o755)
    return root, programs


def started(folder):
    return [int(pid) for pid in (folder / "pids").read_text().split()]


def survivors(folder):
    alive = {process.pid for process in psutil.process_iter(["status"]) if process.info["status"] != "zombie"}
    return alive.intersection(started(folder))
