import json
import os
import subprocess
import sys

import httpx
import pytest

from tests.conftest import ROOT, Cli

pytestmark = [pytest.mark.long, pytest.mark.browser]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_works_outside_the_checkout(tmp_path, source):
    def call(*command, **options):
        env = os.environ | {"EVALSITE_HOME": str(tmp_path / "home"), "PYTHONPATH": ""}
        return subprocess.run(command, cwd=tmp_path, env=env, check=True, text=True, **options)

    call(sys.executable, "-m", "venv", "env")
    pip, evalsite = tmp_path / "env/bin/pip", tmp_path / "env/bin/evalsite"
    if source == "wheel":
        call(pip, "wheel", "--quiet", "--no-deps", ROOT)
    call(pip, "install", "--quiet", next(tmp_path.glob("*.whl"), f"git+file://{ROOT}"))

    for suite in ("cart", "primitives", "app-eval"):
        done = call(
            evalsite, "run", suite, "-m", "baseline/reference", "-n1", "-r1", "--json", stdout=subprocess.PIPE
        )
        assert json.loads(done.stdout)["models"][0]["exact_match"] == 1
    with (
        Cli(tmp_path / "home", tmp_path, installed=evalsite).serving() as served,
        httpx.Client(trust_env=False) as browser,
    ):
        assert "app-eval" in browser.get(served.link, follow_redirects=True).text
        for path in ("/static/css/tokens.css", "/rollouts/1/", "/admin/tasks_app/task/", "/api/docs"):
            assert browser.get(served.url + path).status_code == 200
