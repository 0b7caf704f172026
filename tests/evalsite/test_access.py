import re
from urllib.parse import urlsplit

import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.urls import URLResolver, get_resolver
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from evalsite.access import credentials, roles
from evalsite.access.roles import Role
from evalsite.models import ApiToken
from runs import screenshots
from runs.models import Run

pytestmark = pytest.mark.django_db

PASSWORD = "a long pass phrase"


def account(role):
    user = User(username=role.label)
    user.set_password(PASSWORD)
    roles.give(user, role)
    user.save()
    return user


def signed_in(user, **options):
    client = Client(**options)
    client.force_login(user, "django.contrib.auth.backends.ModelBackend")
    return client


def every_path(patterns=None, prefix="/"):
    """Each route of the site, with an id that names nothing."""
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        route = re.sub(r"\(\?P<\w+>[^)]*\)|<[^>]+>", "999999", str(pattern.pattern)).strip("^$")
        if isinstance(pattern, URLResolver):
            yield from every_path(pattern.url_patterns, prefix + route)
        else:
            yield prefix + route


def expected_role(method, path):
    if path in ("/healthz", "/sign-in/", "/sign-in/link/"):
        return Role.STRANGER
    if path.startswith("/admin/") or (method != "GET" and re.match("/api/(tasks|suites|models)", path)):
        return Role.ADMIN
    return Role.VIEWER if method == "GET" or re.match("/(account|sign-out)/", path) else Role.MEMBER


@pytest.mark.parametrize("role", Role)
def test_every_url_answers_each_role_as_the_rules_say(role):
    user = account(role) if role else None
    client = signed_in(user) if user else Client()
    paths = sorted(set(every_path()), key=lambda path: "sign-out" in path or "logout" in path)
    assert {"/", "/api/docs", "/api/runs/999999", "/admin/", "/rollouts/999999/"} <= set(paths)

    for path in paths:
        for method in ("GET", "POST", "PUT", "PATCH", "DELETE"):
            if user and "_auth_user_id" not in client.session:
                client = signed_in(user)
            response = client.generic(method, path)
            sent_away = response.status_code == 401 or response.get("Location", "").startswith(
                "/sign-in/?next"
            )
            # The admin has refusals of its own, such as for editing the record of edits.
            refused = sent_away or (response.status_code == 403 and role < Role.ADMIN)
            assert refused == (role < expected_role(method, path)), (method, path, response.status_code)
            assert response.status_code < 500, (method, path)


def test_a_screenshot_needs_sign_in(make_run):
    run = make_run(passed=1)
    name = screenshots.store(run.pk, b"picture")
    path = (
        next(p for p in every_path() if "screenshot" in p or "shots" in p)
        .replace("999999", str(run.pk), 1)
        .replace("999999", name)
    )

    assert Client().get(path).status_code == 302
    assert signed_in(account(Role.VIEWER)).get(path).getvalue() == b"picture"


def test_a_token_has_its_users_role_is_stored_hashed_and_can_be_revoked(make_run):
    run, viewer = make_run({"a": ["Q"]}), account(Role.VIEWER)
    token = credentials.new_token(viewer, "mine")
    api = Client(headers={"Authorization": f"Bearer {token}"}, enforce_csrf_checks=True)

    assert token not in str(list(ApiToken.objects.values()))
    assert api.get(f"/api/runs/{run.pk}").status_code == 200
    assert api.post(f"/api/runs/{run.pk}/cancel").status_code == 403
    assert api.get("/account/").status_code == 302

    revoke = f"/account/tokens/{ApiToken.objects.get().pk}/revoke/"
    assert signed_in(account(Role.MEMBER)).post(revoke).status_code == 404
    signed_in(viewer).post(revoke)
    assert api.get(f"/api/runs/{run.pk}").status_code == 401


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer wrong"}])
def test_another_site_cannot_use_a_signed_in_browser(make_run, headers):
    run = make_run({"a": ["Q"]})
    browser = signed_in(account(Role.ADMIN), enforce_csrf_checks=True)

    for path in (f"/api/runs/{run.pk}/cancel", "/runs/new/"):
        assert browser.post(path, headers=headers).status_code in (401, 403)
    assert Run.objects.get().is_active


def test_a_link_signs_in_until_the_password_changes_and_leads_to_no_other_site():
    user = account(Role.MEMBER)
    link = credentials.sign_in_link("", user, then="//elsewhere.test/")
    client = Client()

    assert client.get(link).url == "/"
    assert client.get("/").status_code == 200
    assert Client().get(link.replace("key=", "key=x")).url == "/sign-in/"
    user.set_password("another one")
    user.save()
    assert Client().get(link).url == "/sign-in/"


def test_guessing_a_password_is_throttled():
    account(Role.MEMBER)

    def attempt(password):
        return Client().post("/sign-in/", {"username": "member", "password": password}).status_code

    assert attempt(PASSWORD) == 302
    assert [attempt("guess") for _ in range(5)][-1] == 429
    assert attempt(PASSWORD) == 429


def test_an_admin_adds_an_account_with_a_role_and_it_is_recorded(client):
    fields = {"username": "ci", "role": "member", "password1": PASSWORD, "password2": PASSWORD}
    client.post("/admin/auth/user/add/", fields)

    assert roles.role_of(User.objects.get(username="ci")) == Role.MEMBER
    assert ">ci<" in client.get("/admin/admin/logentry/").text


def test_pages_allow_only_their_own_scripts(client):
    policy = client.get("/")["Content-Security-Policy"]
    assert "default-src 'self'" in policy
    assert "script-src" not in policy


def test_a_socket_needs_sign_in_and_the_dashboards_own_origin(dashboard, make_run, settings):
    address = f"{dashboard.url.replace('http', 'ws')}/ws/runs/{make_run(passed=1).pk}/"
    session = signed_in(account(Role.VIEWER)).session.session_key
    cookie = {"Cookie": f"{settings.SESSION_COOKIE_NAME}={session}"}

    with connect(address, origin=dashboard.url, additional_headers=cookie, proxy=None) as socket:
        assert "revision" in socket.recv(30)
    other_port = f"http://127.0.0.1:{urlsplit(dashboard.url).port + 1}"
    for origin, headers in [(dashboard.url, {}), (other_port, cookie), ("null", cookie)]:
        with pytest.raises(InvalidStatus, match="403"):
            connect(address, origin=origin, additional_headers=headers, proxy=None)
