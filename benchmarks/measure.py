"""What the benchmarks share: timing a process, the loopback model, and the table of results."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
EVALSITE = [sys.executable, "-P", "-m", "evalsite"]


class Cost(NamedTuple):
    wall: float
    cpu: float
    """Seconds, with the children that it waited for."""
    megabytes: float
    output: str


def environment(**values: object) -> dict[str, str]:
    """Bytecode is cached, as it is for anything installed."""
    own = {"PYTHONDONTWRITEBYTECODE": "", "NO_PROXY": "127.0.0.1"}
    return os.environ | own | {name: str(value) for name, value in values.items()}


def timed(command: Sequence[object], *, cwd: Path, **values: object) -> Cost:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        began = time.perf_counter()
        arguments = list(map(str, command))
        process = subprocess.Popen(
            arguments, cwd=cwd, env=environment(**values), stdout=output, stderr=errors
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall, process.returncode = time.perf_counter() - began, os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            sys.exit(f"{' '.join(arguments)} failed:\n{errors.read()[-3000:]}")
        return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output.read())


def middle(costs: Sequence[Cost]) -> Cost:
    return Cost(*(median(cost[index] for cost in costs) for index in range(3)), "")


@contextmanager
def fake_model(*options: object) -> Iterator[str]:
    """The base URL of a Chat Completions server in a process of its own."""
    command = [sys.executable, "-m", "tests.fakes.provider", *map(str, options)]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


def write_sums(path: Path, count: int) -> Path:
    path.write_text(
        "id,prompt,expected\n" + "".join(f"sum-{n},What is {n} + 3?,{n + 3}\n" for n in range(count))
    )
    return path


def table(title: str, heads: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    lines = [heads, ["---"] * len(heads), *rows]
    print(f"\n## {title}\n\n" + "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines), flush=True)


def against(ratio: float, target: float) -> str:
    return f"{ratio:.1f}x (target {target:g}x: {'met' if ratio >= target else 'missed'})"
