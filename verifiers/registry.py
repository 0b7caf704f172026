"""Every verifier, by the `type` that tasks store."""

from collections.abc import Mapping
from functools import cache
from pkgutil import resolve_name
from typing import Any

from verifiers.verdict import Verifier

VERIFIERS = {
    "exact": "verifiers.text:Exact",
    "contains": "verifiers.text:Contains",
    "regex": "verifiers.text:Regex",
    "numeric": "verifiers.numeric:Numeric",
    "json": "verifiers.json_match:JsonMatch",
    "judge": "verifiers.judge:Judge",
    "fuzzy": "verifiers.fuzzy:Fuzzy",
    "cart": "verifiers.cart.verifier:CartVerifier",
    "research": "verifiers.app_eval.research:Research",
    "coding": "verifiers.app_eval.coding:Coding",
    "result": "verifiers.result:Result",
    "reward": "verifiers.reward:Reward",
}


@cache
def verifier_class(name: str) -> type[Verifier]:
    if name not in VERIFIERS:
        raise ValueError(f"There is no verifier named {name!r}. Choose from {', '.join(VERIFIERS)}.")
    return resolve_name(VERIFIERS[name])


def load(spec: Mapping[str, Any]) -> Verifier:
    """Build the verifier that `spec` describes, or raise ValueError."""
    fields = dict(spec)
    return verifier_class(str(fields.pop("type", ""))).model_validate(fields)
