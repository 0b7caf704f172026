"""What every cart task has, whether it is bundled or generated."""

from collections.abc import Sequence
from typing import Any

from tasks_app.spec import TaskSpec
from verifiers.registry import VERIFIERS


def cart_task(
    name: str,
    *,
    site: str,
    start_url: str,
    location: str,
    category: str,
    prompt: str,
    currency: str,
    checks: list[dict[str, Any]],
    solution: Sequence[str] = (),
) -> TaskSpec:
    """`solution` holds an instruction for each call of `act`."""
    return TaskSpec(
        name=name,
        kind="cart",
        prompt=prompt,
        verifier={"type": "cart", "currency": currency, "checks": checks},
        info={
            "site": site,
            "task_id": name,
            "start_url": start_url,
            "location": location,
            "verifier_path": VERIFIERS["cart"],
        },
        solution=[{"tool": "act", "arguments": {"instruction": step}} for step in solution],
        categories=(category,),
    )
