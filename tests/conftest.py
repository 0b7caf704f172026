import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
from django.conf import settings
from django.db import connection

from evalsite.access.credentials import owner
from runs.engine.foreground import work_on
from runs.launch import launch, plan_run
from runs.options import RunRequest
from runs.plan import Terminal
from runs.selection import TaskFile
from tests import factories

pytest_plugins = ["tests.fakes.provider_fixtures"]

ROOT = Path(__file__).parent.parent


@pytest.fixture
def samples():
    """Real files from other tools, which are not part of this project."""
    folder = Path(os.environ.get("EVALSITE_SAMPLES", ROOT.parent / "shared" / "samples"))
    if not folder.is_dir():
        pytest.skip("no samples folder")
    return folder


@pytest.fixture
def client(client, db):
    """Signed in as the owner."""
    client.force_login(owner(), "django.contrib.auth.backends.ModelBackend")
    return client


@pytest.fixture
def make_run(db):
    return factories.make_run


@pytest.fixture
def run_now(transactional_db):
    """Launch a run, and work on it to the end in this process. `target` is a name, or tasks."""

    def run_now(target, models, *, terminal=None, trials=1, **request):
        file = None if isinstance(target, str) else TaskFile("test", target)
        models = [models] if isinstance(models, str) else models
        request = RunRequest(target="test" if file else target, models=models, trials=trials, **request)
        run = launch(plan_run(request, terminal=terminal or Terminal(), file=file))
        work_on(run)
        return run

    return run_now


class Cli:
    """The real command, in a process of its own."""

    def __init__(self, home, folder, database_url="", installed=None):
        self.home, self.folder, self.database_url = home, folder, database_url
        self.program = [installed] if installed else [sys.executable, "-P", "-m", "evalsite"]
        self.import_path = "" if installed else str(ROOT)

    def _launch(self, how, arguments, env, **options):
        own = {
            "EVALSITE_HOME": str(self.home),
            "DATABASE_URL": self.database_url,
            "PYTHONPATH": self.import_path,
        }
        options = {"cwd": self.folder, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        command = [*self.program, *map(str, arguments)]
        return how(command, env=os.environ | own | (env or {}), text=True, **options)

    def __call__(self, *arguments, env=None, timeout=180, **options):
        return self._launch(subprocess.run, arguments, env, timeout=timeout, **options)

    @contextmanager
    def started(self, *arguments, env=None, **options):
        with self._launch(subprocess.Popen, arguments, env, **options) as process:
            try:
                yield process
            finally:
                process.terminate()
                try:
                    process.wait(60)
                finally:
                    process.kill()

    @contextmanager
    def serving(self, command="serve", *, port=0, env=None):
        with self.started(command, "--no-browser", "--port", port, env=env, stderr=None) as process:
            link = next(found[0] for line in process.stdout if (found := re.search(r"http\S+", line)))
            yield Dashboard(link.partition("/sign-in/")[0], link, process)


@dataclass
class Dashboard:
    url: str
    link: str
    process: subprocess.Popen


@pytest.fixture(scope="session")
def migrated_home(tmp_path_factory):
    home = tmp_path_factory.mktemp("migrated")
    done = Cli(home, home)("runs")
    assert done.returncode == 0, done.stderr
    return home


@pytest.fixture
def evalsite_cli(tmp_path, migrated_home):
    """On an empty home of its own, started from `tmp_path`."""
    return Cli(shutil.copytree(migrated_home, tmp_path / "home"), tmp_path)


@pytest.fixture
def shared_cli(tmp_path, transactional_db):
    """On the test's own database and home, so that the test can also use the models."""
    database = connection.settings_dict
    if connection.vendor == "sqlite":
        url = f"sqlite:///{database['NAME']}"
    else:
        url = "postgres://{USER}:{PASSWORD}@{HOST}:{PORT}/{NAME}".format(**database)
    return Cli(settings.HOME, tmp_path, url)


@pytest.fixture
def dashboard(provider, shared_cli):
    """`evalsite serve` with its worker, on the test's database. Hosted models reach `provider`."""
    with shared_cli.serving() as served:
        yield served


@pytest.fixture
def eventually():
    """Wait until `condition()` gives something true, and return that."""

    def eventually(condition, seconds=60):
        deadline = time.monotonic() + seconds
        while not (value := condition()):
            assert time.monotonic() < deadline, "it did not happen in time"
            time.sleep(0.05)
        return value

    return eventually
