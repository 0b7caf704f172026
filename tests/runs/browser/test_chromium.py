import os

import pytest

from runs.browser import chromium
from tasks_app.errors import BadInput
from tests.fakes.site import mug_task


@pytest.fixture
def install(tmp_path):
    def install(name, script=""):
        path = tmp_path / name
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        return str(path)

    return install


def test_ubuntus_snap_is_passed_over_and_named_where_there_is_no_other(install, tmp_path, monkeypatch):
    monkeypatch.delenv("EVALSITE_CHROMIUM", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(tmp_path))
    monkeypatch.setattr(chromium, "NAMES", [name for name in chromium.NAMES if "/" not in name])
    (tmp_path / "chromium").symlink_to(install("snap"))
    install("chromium-browser", 'exec /snap/bin/chromium "$@"')
    with pytest.raises(BadInput, match=r"is a snap.*playwright install"):
        chromium.find_chromium()
    chrome = install("google-chrome")
    assert chromium.find_chromium() == chrome


def test_the_sandbox_is_on_until_it_is_turned_off(monkeypatch):
    monkeypatch.setattr(os, "getuid", lambda: 1000)
    monkeypatch.delenv("CI", raising=False)
    monkeypatch.setenv("EVALSITE_NO_SANDBOX", "0")
    assert chromium.uses_sandbox()
    monkeypatch.setenv("EVALSITE_NO_SANDBOX", "1")
    assert not chromium.uses_sandbox()


@pytest.mark.browser
@pytest.mark.parametrize(
    ("log", "advice"),
    [
        ("FATAL: No usable sandbox!", "EVALSITE_NO_SANDBOX=1"),
        ("chrome: error while loading shared libraries: libnss3.so", "playwright install-deps"),
    ],
)
def test_a_machine_that_cannot_start_chromium_stops_the_run_and_says_what_to_do(
    run_now, install, monkeypatch, log, advice
):
    monkeypatch.setenv("EVALSITE_CHROMIUM", install("chromium", f"echo '{log}' >&2; exit 1"))
    run = run_now([mug_task("http://kinetiq.test/")], "baseline/noop", trials=3)
    run.refresh_from_db()
    assert (run.status, run.done) == ("stopped", 0)
    assert advice in run.reason
