#!/usr/bin/env python3
"""Start PostgreSQL, Redis and two workers on this machine, run a command against them, and clear up.

    python scripts/cluster.py evalsite serve
    python scripts/cluster.py pytest tests/cluster

The data is thrown away at the end. `--no-workers` comes first, to start only the servers.
The command can restart a server with `cluster.py --restart NAME`.
"""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

FOLDER = "EVALSITE_CLUSTER_FOLDER"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def postgres(folder: Path, program: str, *arguments: str) -> None:
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
    if not (path := shutil.which(program, path=os.pathsep.join([os.environ["PATH"], *map(str, debian)]))):
        sys.exit("PostgreSQL is not installed.")
    user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
    command = [path, "-D", str(folder / "postgres"), *arguments]
    subprocess.run(command, check=True, cwd=folder, user=user, stdout=subprocess.DEVNULL)


def start_postgres(folder: Path) -> None:
    postgres(folder, "pg_ctl", "-w", "-l", str(folder / "postgres.log"), "start")


def stop_postgres(folder: Path) -> None:
    postgres(folder, "pg_ctl", "-w", "-m", "immediate", "stop")


def start_redis(folder: Path) -> None:
    if not shutil.which("redis-server"):
        sys.exit("Redis is not installed.")
    subprocess.run(["redis-server", str(folder / "redis.conf")], check=True, stdout=subprocess.DEVNULL)
    wait_until(lambda: (folder / "redis.pid").exists())


def stop_redis(folder: Path) -> None:
    os.kill(int((folder / "redis.pid").read_text()), signal.SIGTERM)
    wait_until(lambda: not (folder / "redis.pid").exists())


def wait_until(condition) -> None:
    deadline = time.monotonic() + 30
    while not condition():
        if time.monotonic() > deadline:
            sys.exit("Redis did not start or stop.")
        time.sleep(0.05)


def configure(folder: Path) -> dict[str, str]:
    password, database_port, redis_port = secrets.token_hex(12), free_port(), free_port()
    (folder / "password").write_text(password)
    if os.geteuid() == 0:
        shutil.chown(folder, "nobody")
    postgres(
        folder,
        "initdb",
        "-U",
        "evalsite",
        "-E",
        "UTF8",
        "-A",
        "scram-sha-256",
        "--pwfile",
        "password",
        "--no-sync",
    )
    with (folder / "postgres" / "postgresql.conf").open("a") as file:
        file.write(f"port = {database_port}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = ''\n")
    (folder / "redis.conf").write_text(
        f'bind 127.0.0.1\nport {redis_port}\nrequirepass {password}\nsave ""\ndaemonize yes\n'
        f'dir "{folder}"\npidfile "{folder}/redis.pid"\n'
    )
    return {
        FOLDER: str(folder),
        "EVALSITE_HOME": str(folder / "home"),
        "DATABASE_URL": f"postgres://evalsite:{password}@127.0.0.1:{database_port}/postgres",
        "REDIS_URL": f"redis://:{password}@127.0.0.1:{redis_port}/0",
    }


def main(command: list[str]) -> int:
    if command[:1] == ["--restart"]:
        stop, start = {"postgres": (stop_postgres, start_postgres), "redis": (stop_redis, start_redis)}[
            command[1]
        ]
        stop(Path(os.environ[FOLDER]))
        start(Path(os.environ[FOLDER]))
        return 0
    workers, command = (0, command[1:]) if command[:1] == ["--no-workers"] else (2, command)
    if not command or command[0].startswith("-"):
        sys.exit(__doc__)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="evalsite-cluster-")))
        os.environ.update(configure(folder))
        start_postgres(folder)
        stack.callback(stop_postgres, folder)
        start_redis(folder)
        stack.callback(stop_redis, folder)
        for _ in range(workers):
            worker = stack.enter_context(subprocess.Popen([sys.executable, "-m", "evalsite", "worker"]))
            stack.callback(worker.terminate)
        return subprocess.run(command).returncode
    return 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
