import genai_prices
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runs.agents.naming import resolve
from runs.agents.pricing import checked_price, list_price, priced
from runs.usage import Usage
from tasks_app.errors import BadInput

counts = st.integers(0, 300_000) | st.sampled_from([0, 200_000, 200_001, 272_000])


@pytest.mark.parametrize("name", ["claude-sonnet-4-5", "claude-haiku-4-5", "gpt-5.4", "gemini-2.5-pro"])
@settings(derandomize=True, deadline=None, max_examples=60)
@given(counts, counts, counts, counts)
def test_a_frozen_price_agrees_with_genai_prices_in_every_tier(name, fresh, read, written, output):
    spec = resolve(name)
    theirs = genai_prices.Usage(
        input_tokens=fresh + read + written,
        cache_read_tokens=read,
        cache_write_tokens=written,
        output_tokens=output,
    )
    expected = genai_prices.calc_price(theirs, spec.model_id, provider_id=spec.provider).total_price
    assert priced(spec, Usage(1, fresh, read, written, output)).cost == pytest.approx(float(expected))


@pytest.mark.parametrize("name", ["openai/not-listed", "ollama/gpt-oss-20b", "compatible/gpt-5.4"])
def test_a_model_with_no_price_has_an_unknown_cost(name):
    usage = priced(resolve(name, base_url="http://127.0.0.1:1/v1"), Usage(1, input=100, output=10))
    assert (usage.unpriced, usage.tokens) == (1, 110)


def test_a_service_tier_has_its_own_price():
    flex, standard = (list_price("gpt-5.4", provider="openai", service_tier=tier) for tier in ("flex", ""))
    assert flex["input"] < standard["input"]


@pytest.mark.parametrize(
    "price",
    [{"input": 1}, {"input": -1, "output": 1}, {"input": "nan", "output": 1}, [], {"in": 1, "out": 1}],
)
def test_a_malformed_price_is_refused(price):
    with pytest.raises(BadInput, match="price"):
        checked_price(price)
