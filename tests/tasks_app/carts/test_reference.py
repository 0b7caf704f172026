"""The stored solutions, through Chromium, Stagehand and the four tools."""

import pytest

from runs.analysis.report import report
from tasks_app.carts.generator import generate
from tasks_app.carts.stores import find_store
from tasks_app.sites.hosts import SHOPS

pytestmark = pytest.mark.browser
BASELINES = ["baseline/reference", "baseline/noop"]


def results(run):
    return [(model["rollouts"], model["passed"], model["errored"]) for model in report(run)["models"]]


def test_the_reference_passes_a_task_on_each_shop(run_now):
    run = run_now("cart", "baseline/reference", options={"task_ids": [f"{site}-03" for site in SHOPS]})
    assert results(run) == [(4, 4, 0)]


@pytest.mark.long
def test_the_reference_passes_all_forty_in_every_trial_and_noop_none(run_now):
    assert results(run_now("cart", BASELINES, trials=5)) == [(200, 200, 0), (200, 0, 0)]


@pytest.mark.long
def test_the_reference_passes_fresh_tasks(run_now):
    stores = map(find_store, SHOPS)
    tasks = [task for store in stores for task in generate(store, store.catalogue(), count=11, seed=1)]
    assert results(run_now(tasks, "baseline/reference")) == [(44, 44, 0)]
