import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from pathlib import Path

import pytest
from django.db import connection

from runs.analysis.report import report
from runs.exchange import limits
from runs.exchange.ingest import ingest
from runs.models import Event, ModelConfig, Run
from runs.web.live.changes import Cursor, read_changes
from tests.runs.exchange.records import line

DOCS = Path(__file__).parents[3] / "docs"


@pytest.fixture
def post(client):
    def post(*lines, query="run=nightly"):
        body = "\n".join(map(json.dumps, lines))
        return client.generic("POST", f"/api/ingest?{query}", body, "application/x-ndjson")

    return post


def model_figures():
    return report(Run.objects.get())["models"][0]


@pytest.mark.parametrize(
    "marks", [[{"id": "a"}, {"id": "b"}], [{"trial": 1}, {"trial": 2}], [{"seconds": 1}, {"seconds": 2}]]
)
def test_posting_again_adds_nothing(post, marks):
    first, second = (line(passed=True, usage={"agent": {"input": 10}}, **mark) for mark in marks)
    answers = [post(*lines).json() for lines in ([first], [first, second, second], [second, first])]
    assert [(a["added"], a["repeated"], a["total"]) for a in answers] == [(1, 0, 1), (1, 2, 2), (0, 2, 2)]
    run = Run.objects.get()
    assert (run.spent_tokens, sorted(run.rollouts.values_list("trial", flat=True))) == (20, [1, 2])


def test_posts_that_arrive_together_count_once_each(transactional_db):
    def send(number):
        try:
            return ingest(BytesIO(json.dumps(line(id=number % 4)).encode()), name="nightly").added
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(send, [0, 0, 1, 1, 2, 3, 2, 3])) == 4
    assert sorted(Run.objects.get().rollouts.values_list("trial", flat=True)) == [1, 2, 3, 4]


def test_a_watching_page_hears_of_each_post_until_the_run_is_done(post, client):
    run_id = post(line(id=1, passed=True)).json()["run"]
    cursor = Cursor(since=Run.objects.get().revision)
    assert model_figures()["rollouts"] == 1
    post(line(id=2, passed=False), line(id=3, model="other", task="search"))
    message = json.loads(read_changes(run_id, [cursor])[1][cursor])
    assert (message["status"], message["done"]) == ("running", 3)
    assert model_figures()["exact_match"] == 0.5
    assert post(query="run=nightly&done=true").json()["status"] == "finished"
    assert post(line(id=1, passed=True)).json()["status"] == "finished"
    assert post(line(id=4)).json()["status"] == "running"


def test_tokens_are_priced_by_role_at_the_list_price_or_a_saved_one(post):
    ModelConfig.objects.create(name="mine", provider="ollama", model_id="x", price={"input": 2, "output": 0})
    million = {"input": 10**6}
    post(line(usage={"agent": million, "grounder": million | {"model": "mine"}, "judge": {"cost": 0.5}}))
    post(line(events=[{"kind": "assistant", "data": {"usage": {"cache_read": 10**6}}}]))
    costs = {role: used["cost_usd"] for role, used in model_figures()["roles"].items()}
    assert costs == {"agent": 0.225, "grounder": 2, "judge": 0.5}
    assert Run.objects.get().spent_usd == pytest.approx(2.725)


def test_many_short_calls_are_not_priced_as_one_long_one(post):
    price = {"input": 1, "output": 0, "tiers": [{"above": 200_000, "input": 2, "output": 0}]}
    ModelConfig.objects.create(name="mine", provider="ollama", model_id="x", price=price)
    post(line(model="mine", usage={"agent": {"calls": 10, "input": 10**6}}))
    assert model_figures()["cost_usd"] == 1


def test_an_unscored_rollout_is_not_a_pass_and_the_page_says_so(post, client):
    url = post(line(id=1), line(id=2, score=1), line(id=3, score=0.5), line(id=4, error="Boom")).json()["url"]
    figures = model_figures()
    assert (figures["exact_match"], figures["mean_score"], figures["errors"]) == (0.25, 0.375, {"agent": 1})
    assert (figures["cost_usd"], figures["seconds"]["mean"]) == (None, None)
    assert "1 of 4 rollouts came with no score" in client.get(url).text


def test_a_bad_or_oversized_post_stores_nothing(post, monkeypatch):
    refused = post(line(), line(secnods=3))
    assert (refused.status_code, refused.json()["detail"]) == (
        400,
        "The body, line 2: secnods: not a known name.",
    )
    assert post().status_code == 400
    monkeypatch.setattr(limits, "MAX_POST_ROLLOUTS", 2)
    assert "at most 2 rollouts" in post(line(), line(), line()).json()["detail"]
    monkeypatch.setattr(limits, "MAX_POST_BYTES", 10)
    assert post(line()).status_code == 400
    assert not Run.objects.exists()


def test_the_lines_in_the_docs_are_accepted(post):
    shown = re.search(r"```json\n(.*)\n```", (DOCS / "import-export.md").read_text())[1]
    by_curl = re.search(r"--data-binary \\\n +'(.*)'", (DOCS / "monitoring.md").read_text())[1]
    assert post(json.loads(shown), json.loads(by_curl)).json()["added"] == 2


# Stagehand would call OpenAI from inside the browser, so it is given a function in the model's place.
WITH_A_LOCAL_MODEL = r"""
import re, runpy
from stagehand import LLMStructuredGenerateResult, Stagehand

async def answer(request):
    element = re.search(r"\[(\d+-\d+)\] button", request.model_dump_json())[1]
    action = {"elementId": element, "description": "Add to cart", "method": "click", "arguments": []}
    return LLMStructuredGenerateResult.model_validate({
        "role": "assistant", "content": {"type": "text", "text": ""}, "output_format": "json_schema",
        "structured_content": {"action": action, "twoStep": False},
        "usage": {"input_tokens": 900, "cached_input_tokens": 600, "output_tokens": 20, "total_tokens": 920},
    })

create = Stagehand.create
Stagehand.create = lambda *, browser, model, model_api_key: create(browser=browser, model=answer)
runpy.run_path("workflow.py", run_name="__main__")
"""
PRODUCT = """<p id="cart">Empty</p><button onclick="cart.textContent = '1 item'">Add to cart</button>"""


@pytest.mark.browser
def test_the_stagehand_script_in_the_docs_runs_as_printed(dashboard, shared_cli, tmp_path):
    from runs.browser.chromium import find_chromium

    (tmp_path / "workflow.py").write_text(
        re.search(r"```python\n(.*?)```", (DOCS / "monitoring.md").read_text(), re.S)[1]
    )
    (tmp_path / "product.html").write_text(PRODUCT)
    chromium = tmp_path / "chromium"
    only_loopback = (
        "--no-proxy-server '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost'"
    )
    chromium.write_text(f'#!/bin/sh\nexec {shlex.quote(find_chromium())} {only_loopback} "$@"\n')
    chromium.chmod(0o755)
    env = {
        "EVALSITE_URL": dashboard.url,
        "EVALSITE_TOKEN": shared_cli("token").stdout.strip(),
        "OPENAI_API_KEY": "unused",
        "PRODUCT_URL": (tmp_path / "product.html").as_uri(),
        "CHROME_PATH": str(chromium),
    }
    command = [sys.executable, "-c", WITH_A_LOCAL_MODEL]
    done = subprocess.run(
        command, cwd=tmp_path, env=os.environ | env, capture_output=True, text=True, timeout=240
    )
    assert done.returncode == 0, done.stderr

    figures = model_figures()
    assert (Run.objects.get().name, figures["model"], figures["passed"]) == (
        "shop-watch",
        "openai/gpt-5.4-mini",
        1,
    )
    assert figures["tokens"] == {"input": 300, "cache_read": 600, "cache_write": 0, "output": 20}
    assert figures["cost_usd"] > 0
    assert list(Event.objects.order_by("pk").values_list("kind", flat=True)) == ["tool_call", "tool_result"]
