import pytest

from tasks_app.carts import polite_client
from tests.fakes.shops import LiveStore


@pytest.fixture
def waits(monkeypatch):
    """The seconds that the client would have slept, on a clock that stands still."""

    class Clock:
        monotonic = time = staticmethod(lambda: 0.0)
        sleep = (slept := []).append

    monkeypatch.setattr(polite_client, "time", Clock)
    return Clock.slept


@pytest.fixture
def store(waits):
    store = LiveStore()
    yield store
    store.close()
