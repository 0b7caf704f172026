import asyncio
import signal
import socket

import pytest

from tasks_app.sites.application import MAX_BODY_BYTES
from tasks_app.sites.hosts import is_bundled
from tasks_app.sites.server import SiteServer


def test_it_leaves_signals_alone_and_frees_its_port():
    async def start_and_stop():
        before = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
        server = SiteServer()
        await server.start()
        assert [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)] == before
        await server.aclose()
        await server.aclose()
        return server.port

    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", asyncio.run(start_and_stop())))


def test_only_the_bundled_names_are_served(visitor):
    assert visitor("unknown").get("/").status_code == 404
    assert is_bundled("Kinetiq.test:80")
    assert not is_bundled("kinetiq.test.example.com")


@pytest.mark.parametrize(
    "path",
    [
        "/admin/",
        "/api/runs",
        "/static/css/tokens.css",
        "/static/shops/%2e%2e/css/tokens.css",
        "/static/shops/%00",
    ],
)
def test_nothing_of_the_dashboard_is_served(visitor, path):
    assert visitor("kinetiq").get(path).status_code == 404


def test_a_shops_own_files_are_served(visitor):
    assert visitor("kinetiq").get("/static/shops/base.css").headers["Content-Type"] == "text/css"


def test_a_large_request_is_refused(visitor):
    assert visitor("kinetiq").post("/cart/add.js", content=b"0" * (MAX_BODY_BYTES + 1)).status_code == 413
