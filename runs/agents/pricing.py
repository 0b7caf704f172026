"""Prices are looked up once, at launch, and frozen. Pricing a call is then arithmetic."""

from dataclasses import replace
from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from runs.agents.protocol import ModelSpec
from runs.usage import Usage
from tasks_app.errors import BadInput, describe

FREE = {"input": 0.0, "output": 0.0}
_KINDS = ("input", "cache_read", "cache_write", "output")

Dollars = Annotated[float, Field(ge=0, le=1e6, allow_inf_nan=False)]


class _Rates(BaseModel):
    """Dollars per million tokens. Cached tokens with no rate of their own cost as much as input."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    input: Dollars
    output: Dollars
    cache_read: Dollars | None = None
    cache_write: Dollars | None = None


class _Tier(_Rates):
    """The rates for every token of a call whose prompt is longer than `above`."""

    above: int = Field(ge=0)


class _Price(_Rates):
    tiers: list[_Tier] = []


def checked_price(price: Any) -> dict[str, Any]:
    """A person's own price, in the form that a run freezes."""
    try:
        return _Price.model_validate(price).model_dump(exclude_defaults=True)
    except ValueError as error:
        raise BadInput(f"The price is not valid: {describe(error)}.") from None


def list_price(
    model_id: str, *, provider: str | None = None, url: str | None = None, service_tier: str = ""
) -> dict[str, Any] | None:
    """Today's price in the table that ships with genai-prices. Nothing is fetched."""
    from genai_prices.data_snapshot import get_snapshot
    from genai_prices.types import TieredPrices

    try:
        _, model = get_snapshot().find_provider_model(model_id, None, provider, url)
    except LookupError:
        return None
    prices = model.get_prices(datetime.now(UTC), {"service_tier": service_tier} if service_tier else None)
    listed = {kind: rate for kind in _KINDS if (rate := getattr(prices, f"{kind}_mtok")) is not None}
    if not {"input", "output"} <= listed.keys():
        return None
    tiered = {kind: rate for kind, rate in listed.items() if isinstance(rate, TieredPrices)}

    def rates(above: int) -> dict[str, Any]:
        found = dict(listed)
        for kind, rate in tiered.items():
            found[kind] = [rate.base, *(tier.price for tier in rate.tiers if tier.start <= above)][-1]
        return {kind: float(rate) for kind, rate in found.items()}

    starts = sorted({tier.start for rate in tiered.values() for tier in rate.tiers})
    tiers = [{"above": start, **rates(start)} for start in starts]
    return rates(-1) | ({"tiers": tiers} if tiers else {})


def priced(spec: ModelSpec, usage: Usage) -> Usage:
    """`usage` with its cost. Tiers go by the length of one prompt, so price each call by itself."""
    if spec.price is None:
        return replace(usage, cost=0.0, unpriced=max(usage.calls, 1))
    prompt = usage.input + usage.cache_read + usage.cache_write
    reached = (tier for tier in spec.price.get("tiers", ()) if prompt > tier["above"])
    rates = max(reached, key=lambda tier: tier["above"], default=spec.price)
    cost = sum(getattr(usage, kind) * rates.get(kind, rates["input"]) for kind in _KINDS)
    return replace(usage, cost=cost / 1e6)
