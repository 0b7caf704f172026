import pytest

from runs.agents.registry import API_PROVIDERS, PROVIDERS
from tests.fakes.provider import FakeProvider

KEY = "sk-test-Zq7Lm2Xv9Rt4Bn6Kd1Wp8Hs3"


@pytest.fixture
def provider(monkeypatch):
    """A strict fake that every hosted provider's name reaches, from this process and its children."""
    with FakeProvider() as fake:
        for name in API_PROVIDERS:
            if PROVIDERS[name].url:
                monkeypatch.setenv(
                    f"{name.upper()}_BASE_URL", fake.url if name == "anthropic" else fake.base_url
                )
            if PROVIDERS[name].key_var:
                monkeypatch.setenv(PROVIDERS[name].key_var, KEY)
        monkeypatch.setenv("EVALSITE_RETRY_SECONDS", "0.01")
        yield fake
    assert not fake.rejected, "the real API would have refused a request"
