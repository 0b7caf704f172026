import pytest

from runs.browser.bounds import Bounds
from runs.browser.placement import proxy_settings, uses_browserbase
from runs.launch import plan_run
from runs.models import ModelConfig
from runs.options import RunOptions, RunRequest
from runs.plan import Terminal
from runs.selection import TaskFile
from tasks_app.errors import BadInput
from tests.fakes.site import mug_task

pytestmark = pytest.mark.django_db

SHOP = "http://kinetiq.test/"


def plan(*models, task=None, terminal=None, **options):
    request = RunRequest(target="test", models=list(models), options=RunOptions(**options))
    file = TaskFile("test", [task or mug_task(SHOP)])
    return plan_run(request, terminal=terminal, file=file, check_stock=False, check_keys=False)


def grounders(*models, **options):
    return [entrant.helpers["grounder"] for entrant in plan(*models, **options).entrants]


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({}, ["baseline/lexical", "anthropic/claude-haiku-4-5"]),
        ({"stagehand_model": "gemini-2.5-flash"}, ["google/gemini-2.5-flash"] * 2),
        ({"proxy_model_to_stagehand": True}, ["baseline/lexical", "openai/gpt-5"]),
    ],
)
def test_each_model_gets_its_grounder(options, names):
    assert [model.name for model in grounders("baseline/noop", "gpt-5", **options)] == names


def test_the_terminals_url_and_key_reach_a_compatible_grounder():
    terminal = Terminal("http://127.0.0.1:9/v1", "LOCAL_KEY")
    (grounder,) = grounders("gpt-5", terminal=terminal, stagehand_model="compatible/small")
    assert (grounder.base_url, grounder.key_var) == ("http://127.0.0.1:9/v1", "LOCAL_KEY")


def test_pages_may_name_only_a_key_that_is_registered_for_the_grounders_provider():
    ModelConfig.objects.create(name="team", provider="anthropic", model_id="claude-x", key_var="TEAM_KEY")
    ModelConfig.objects.create(name="other", provider="openai", model_id="gpt-x", key_var="OTHER_KEY")
    assert grounders("gpt-5", model_api_key_var="TEAM_KEY")[0].key_var == "TEAM_KEY"
    assert grounders("gpt-5", model_api_key_var="MINE", terminal=Terminal())[0].key_var == "MINE"
    for variable in ("OTHER_KEY", "DATABASE_URL"):
        with pytest.raises(BadInput, match="not a variable that is registered"):
            plan("gpt-5", model_api_key_var=variable)


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        ("baseline/lexical", {}, "is a grounder"),
        ("gpt-5", {"stagehand_model": "baseline/greedy"}, "cannot be a grounder"),
        ("gpt-5", {"stagehand_model": "nonesuch"}, "nonesuch"),
        ("gpt-5", {"model_api_key_var": "OPENAI_API_KEY", "terminal": Terminal()}, "goes only to openai"),
        ("gpt-5", {"model_api_key_var": "sk-pasted-key", "terminal": Terminal()}, "name of the variable"),
        ("gpt-5", {"browser": "browserbase"}, "BROWSERBASE_API_KEY"),
        ("gpt-5", {"task": mug_task("file:///notes.txt")}, "http or https"),
        ("gpt-5", {"task": mug_task("")}, "no start_url"),
    ],
)
def test_bad_input_is_refused_before_the_run(model, settings, message):
    with pytest.raises(BadInput, match=message):
        plan(model, **settings)


def test_a_missing_browser_is_bad_input(monkeypatch):
    monkeypatch.setenv("EVALSITE_CHROMIUM", "/no/such/chromium")
    with pytest.raises(BadInput, match="EVALSITE_CHROMIUM"):
        plan("baseline/noop")


@pytest.mark.parametrize(
    ("url", "key", "browser", "remote"),
    [
        ("https://shop.example/", "set", None, True),
        ("https://shop.example/", "", None, False),
        ("https://shop.example/", "set", "local", False),
        ("http://127.0.0.1:3000/", "set", None, False),
        (SHOP, "set", None, False),
        (SHOP, "set", "browserbase", True),
    ],
)
def test_live_stores_default_to_browserbase_once_its_key_is_set(monkeypatch, url, key, browser, remote):
    monkeypatch.setenv("BROWSERBASE_API_KEY", key)
    assert uses_browserbase(RunOptions(browser=browser), mug_task(url), Bounds.around(url)) is remote


def test_a_location_places_the_proxy():
    (proxy,) = proxy_settings(RunOptions(), mug_task(SHOP, location="us-ny/New York"))
    assert proxy["geolocation"] == {"country": "US", "state": "NY", "city": "NEW YORK"}
    assert proxy_settings(RunOptions(), mug_task(SHOP)) is True
