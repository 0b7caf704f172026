"""Our dashboard and Phoenix's, each started on loopback with synthetic results kept from the last time."""

import re
import shutil
import socket
import sqlite3
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil
from platformdirs import user_cache_path

from benchmarks import peers
from benchmarks.measure import EVALSITE, ROOT, environment, timed

WORKLOADS = ROOT / "benchmarks" / "workloads"
PATIENCE = 600
ON_SQLITE = {"DATABASE_URL": "", "REDIS_URL": "", "EVALSITE_URL": "", "PYTHONPATH": ROOT}
KEEP_PHOENIX_LOCAL = {
    "PHOENIX_HOST": "127.0.0.1",
    "PHOENIX_ENABLE_PROMETHEUS": "false",
    "PHOENIX_TLS_ENABLED": "false",
    "PHOENIX_TLS_ENABLED_FOR_GRPC": "false",
    "PHOENIX_TELEMETRY_ENABLED": "false",
    "PHOENIX_ALLOW_EXTERNAL_RESOURCES": "false",
    "PHOENIX_DISABLE_AGENT_ASSISTANT": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "true",
    "FASTMCP_CHECK_FOR_UPDATES": "off",
}
# What a worker does when a run ends.
WARM = "from runs.analysis.warm import warm; [warm(run.pk) for run in Run.objects.all()]"


@dataclass(frozen=True)
class Dashboard:
    client: httpx.Client
    """Signed in."""
    process: psutil.Process
    start_seconds: float
    """From the command to the first page."""

    @property
    def url(self) -> str:
        return str(self.client.base_url).rstrip("/")

    def processes(self) -> list[psutil.Process]:
        return [self.process, *self.process.children(recursive=True)]

    def seconds(self, path: str, body: object = None) -> float:
        """One request, to its last byte. A body makes it a GraphQL query."""
        began = time.perf_counter()
        response = self.client.request("POST" if body else "GET", path, json=body).raise_for_status()
        seconds = time.perf_counter() - began
        if body:  # GraphQL answers 200 whatever happens.
            assert not response.json().get("errors"), response.text[:500]
            assert "synthetic" in response.text.lower(), response.text[:500]
        return seconds


@contextmanager
def evalsite(home: Path) -> Iterator[Dashboard]:
    def link(output: str) -> str | None:
        return found[1] if (found := re.search(r"(http\S+)\n", output)) else None

    port = _free_port()
    command = [*EVALSITE, "serve", "--no-browser", "--port", str(port)]
    with _served(command, home, port, link, EVALSITE_HOME=home, **ON_SQLITE) as dashboard:
        yield dashboard


@contextmanager
def phoenix(folder: Path) -> Iterator[Dashboard]:
    port = _free_port()
    command = [peers.bin_folder("phoenix") / "python", WORKLOADS / "with_phoenix.py"]
    places = {"PHOENIX_PORT": port, "PHOENIX_GRPC_PORT": _free_port(), "PHOENIX_WORKING_DIR": folder}
    places["PHOENIX_SQL_DATABASE_URL"] = f"sqlite:///{folder / 'phoenix.db'}"
    with _served(command, folder, port, lambda _: "/", **places, **KEEP_PHOENIX_LOCAL) as dashboard:
        yield dashboard


def seeded_home(*shapes: dict[str, int]) -> Path:
    """Each shape is the options of one call of seed.py."""

    def fill(home: Path) -> None:
        for shape in shapes:
            options = [f"--{name}={value}" for name, value in shape.items()]
            command = [sys.executable, "-m", "benchmarks.seed", *options]
            timed(command, cwd=ROOT, EVALSITE_HOME=home, **ON_SQLITE)

    home = _kept("home-" + "-".join("x".join(map(str, shape.values())) for shape in shapes), fill)
    timed([*EVALSITE, "runs"], cwd=home, EVALSITE_HOME=home, **ON_SQLITE)
    timed([sys.executable, "manage.py", "shell", "-c", WARM], cwd=ROOT, EVALSITE_HOME=home, **ON_SQLITE)
    return home


def copied_to_phoenix(home: Path) -> Path:
    """The home's rollouts as experiments, written by SQL and with no traces, which spares Phoenix work."""

    def fill(folder: Path) -> None:
        with phoenix(folder):
            pass  # It makes its tables.
        with closing(sqlite3.connect(folder / "phoenix.db")) as database:
            database.execute("ATTACH ? AS ours", [str(home / "evalsite.sqlite3")])
            database.executescript((WORKLOADS / "to_phoenix.sql").read_text())

    return _kept(f"phoenix-{home.name}", fill)


def _kept(name: str, fill: Callable[[Path], None]) -> Path:
    folder = user_cache_path("evalsite-benchmarks") / name
    if not (folder / "filled").exists():
        print(f"Filling {folder}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        fill(folder)
        (folder / "filled").touch()
    return folder


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def _served(
    command: Sequence[object], cwd: Path, port: int, first_page: Callable[[str], str | None], **values: object
) -> Iterator[Dashboard]:
    with (
        tempfile.NamedTemporaryFile() as log,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=PATIENCE, trust_env=False) as client,
    ):
        began = time.perf_counter()
        process = psutil.Popen(command, cwd=cwd, env=environment(**values), stdout=log, stderr=log)
        try:
            while not _answers(client, first_page(output := Path(log.name).read_text())):
                if process.poll() is not None or time.perf_counter() - began > PATIENCE:
                    sys.exit(f"The server did not start:\n{output[-3000:]}")
                time.sleep(0.02)
            dashboard = Dashboard(client, process, time.perf_counter() - began)
            _require_loopback(dashboard)
            yield dashboard
        finally:
            process.terminate()
            for stuck in psutil.wait_procs([process], timeout=60)[1]:
                stuck.kill()


def _answers(client: httpx.Client, page: str | None) -> bool:
    with suppress(httpx.ConnectError):
        return bool(page and client.get(page, follow_redirects=True).raise_for_status())
    return False


def _require_loopback(dashboard: Dashboard) -> None:
    for process in dashboard.processes():
        for port in process.net_connections():
            if port.status == psutil.CONN_LISTEN and port.laddr.ip.removeprefix("::ffff:") != "127.0.0.1":
                sys.exit(f"A server is listening on {port.laddr}, and not only on loopback.")
