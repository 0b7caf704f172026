import socket
from urllib.parse import urlsplit

import pytest
import schemathesis
from django.core.wsgi import get_wsgi_application
from django.db import connection, transaction
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance

from runs.models import ModelConfig, Run
from tasks_app.files.authored import AUTHORED, info_model
from tasks_app.models import Task
from verifiers.registry import verifier_class

HUGE = 10**30
SEEDED = settings(
    derandomize=True,
    deadline=None,
    database=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=3,
)

schemathesis.serializer.alias("application/x-ndjson", "application/octet-stream")


@pytest.mark.parametrize(
    ("body", "status", "named"),
    [
        (r'{"notes": "a\u0000"}', 400, "NUL"),
        (r'{"a\u0000": 1}', 400, "NUL"),
        (r'{"notes": "\ud800"}', 400, "escape"),
        ('{"notes": NaN}', 400, "column 11"),
        ('{"notes": 1e999}', 400, "too large"),
        ('{"notes": ' + "9" * 5000 + "}", 400, "range"),
        ("[" * 40 + "]" * 40, 400, "32 levels"),
        ("[" * 100_000, 400, "recursion limit"),
        (b'{"notes": "\xff"}', 400, "unicode"),
        ("[]", 400, "body"),
        ('{"notes": "' + "a" * 3_000_000 + '"}', 413, "2.5 MB"),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_a_body_that_cannot_be_stored_is_refused_with_the_reason(api, make_run, body, status, named):
    assert named in api.patch(f"/runs/{make_run(passed=1).pk}", body, status)["detail"]
    assert Run.objects.get().notes == ""


@pytest.mark.parametrize("route", ["runs", "rollouts", "tasks", "suites", "models", "nothing"])
@pytest.mark.parametrize("pk", [HUGE, "9" * 5000, -1, "%00"], ids=["huge", "endless", "negative", "nul"])
def test_an_impossible_id_is_not_found(api, route, pk):
    assert "There is no" in api.get(f"/{route}/{pk}", 404)["detail"]


@pytest.mark.parametrize(
    "query", [{"q": "\0"}, {"page": HUGE}, {"score_min": "nan"}, {"entry": HUGE}, {"sort": "up"}]
)
def test_a_bad_query_is_refused(api, make_run, query):
    assert api.get(f"/runs/{make_run(passed=1).pk}/rollouts", 400, **query)["detail"]


def test_a_broken_upload_is_refused(api):
    response = api.client.generic("POST", "/api/suites/upload", b"x", "multipart/form-data")

    assert (response.status_code, "boundary" in response.json()["detail"]) == (400, True)


@pytest.fixture
def only_the_fake_provider(provider, monkeypatch):
    """Any other connection fails before it is made, and fails the test."""
    allowed, strays = ("127.0.0.1", urlsplit(provider.url).port), []

    def guard(owner, name, address_of):
        real = getattr(owner, name)

        def guarded(*arguments, **options):
            if (address := address_of(arguments)) != allowed:
                strays.append(address)
                raise OSError("This test reaches no network.")
            return real(*arguments, **options)

        monkeypatch.setattr(owner, name, guarded)

    guard(socket.socket, "connect", lambda arguments: arguments[1])
    guard(socket, "getaddrinfo", lambda arguments: arguments[:2])
    yield
    assert not strays


@pytest.fixture
def described(api, monkeypatch):
    """The API as its own OpenAPI document describes it, called inside the test's transaction."""
    monkeypatch.setattr(connection, "close_if_unusable_or_obsolete", lambda: None)
    return schemathesis.openapi.from_wsgi("/api/openapi.json", get_wsgi_application(), headers=api.headers)


@pytest.mark.usefixtures("only_the_fake_provider")
@pytest.mark.parametrize("examples", [3, pytest.param(60, marks=pytest.mark.long)])
def test_generated_requests_meet_no_server_error(api, described, make_run, examples):
    run = make_run({"baseline/noop": ["PF", "EP"], "baseline/greedy": ["FF", "PP"]})
    model = ModelConfig.objects.create(name="saved", provider="openai", model_id="gpt-5.4-mini")
    ids = {"run": run.pk, "rollout": run.rollouts.first().pk, "task": Task.objects.first().pk}
    ids |= {"suite": run.suite_id, "model": model.pk}
    succeeded = set()

    def fitted(case):
        """Random names and stamps would all be turned away at the door."""
        case.path_parameters = {name: ids[name.removesuffix("_id")] for name in case.path_parameters or {}}
        real = {"target": "sums", "models": ["baseline/noop"], "provider": "openai", "ids": [ids["task"]]}
        real |= {
            "a": f"{run.pk}:noop",
            "b": f"{run.pk}:greedy",
            "suite": "sums",
            "settings": "",
            "run": run.pk,
        }
        if isinstance(case.query, dict):
            case.query |= {name: real[name] for name in real if name in case.query}
        if isinstance(case.body, dict):
            if "stamp" in case.body:
                real["stamp"] = api.get(case.formatted_path[4:].removesuffix("/restore"))["stamp"]
            case.body |= {name: real[name] for name in real if name in case.body}
        return case

    for operation in (result.ok() for result in described.get_all_operations()):

        @settings(SEEDED, max_examples=examples)
        @given(st.one_of([operation.as_strategy(mode) for mode in GenerationMode]))
        def send(case):
            with transaction.atomic():
                checks = [not_a_server_error, response_schema_conformance]
                if fitted(case).call_and_validate(headers=api.headers, checks=checks).status_code < 300:
                    succeeded.add(case.operation.label)
                transaction.set_rollback(True)

        send()
    assert len(succeeded) >= 25, "the requests did not get past the door"


def some_of(names):
    return st.dictionaries(st.sampled_from(list(names)), JSON, max_size=3)


@st.composite
def free_form_bodies(draw):
    """The OpenAPI document says only "an object" for these, so it would never hit on their keys."""
    if draw(st.integers(0, 3)) == 0:
        price = {"input": 1, "output": 2} | draw(some_of(["input", "cache_read", "tiers"]))
        params = draw(some_of(["service_tier", "temperature", "extra_body"]))
        return "/models", {"provider": "openai", "model_id": "gpt-5.4", "params": params, "price": price}
    kind = draw(st.sampled_from(list(AUTHORED)))
    name = draw(st.sampled_from(AUTHORED[kind].verifiers))
    fields = verifier_class(name).model_fields
    verifier = {"type": name, **({"expected": "1"} if "expected" in fields else {})}
    part, keys = draw(
        st.sampled_from(
            [
                ("verifier", ["type", *fields]),
                ("info", ["site", "verifier_path", *info_model(kind).model_fields]),
            ]
        )
    )
    task = {"kind": kind, "verifier": verifier, "info": {"start_url": "http://kinetiq.test/"}}
    task[part] |= draw(some_of(keys))
    solution = draw(st.lists(some_of(["tool", "arguments", "answer"]), max_size=1))
    return "/tasks", task | {"suite": "sums", "prompt": "Go.", "solution": solution}


@pytest.mark.parametrize("examples", [80, pytest.param(800, marks=pytest.mark.long)])
def test_any_value_in_a_check_or_a_price_is_stored_or_refused(api, examples):
    task = api.post("/tasks", {"suite": "sums", "name": "sum", "prompt": "2 + 3?", "expected": "5"}, 201)
    statuses = set()

    @settings(SEEDED, max_examples=examples)
    @given(free_form_bodies())
    def send(drawn):
        route, body = drawn
        with transaction.atomic():
            statuses.add(
                api.client.post(f"/api{route}", body | {"name": "new"}, "application/json").status_code
            )
            if route == "/tasks":
                edit = {part: body[part] for part in ("verifier", "info", "solution")} | {
                    "stamp": task["stamp"]
                }
                statuses.add(
                    api.client.patch(f"/api/tasks/{task['id']}", edit, "application/json").status_code
                )
            transaction.set_rollback(True)

    send()
    assert statuses == {200, 201, 400}
