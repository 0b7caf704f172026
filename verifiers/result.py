"""What an eval returned, against what it should have.

The evidence has `result`, or `failure` where the eval gave up on a wrong answer. An eval with its own
`validate` also leaves `validation`: `passed` or `error`, and the `expected` that it was shown.
"""

import json
from collections import deque
from typing import Any, Literal

from pydantic import Field

from verifiers.fuzzy import DEFAULT_THRESHOLD, Threshold, objection
from verifiers.text import SHOWN
from verifiers.verdict import Check, Evidence, ScorerError, Verdict, Verifier


class Result(Verifier):
    """What the eval returned equals the expected value. Text is trimmed first."""

    expected: Any = Field(description="Any JSON value.")
    match: Literal["exact", "fuzzy", "validate"] = Field(
        default="exact",
        description="Fuzzy lets text differ a little, but not its numbers. Validate is for Python evals.",
    )
    threshold: Threshold = DEFAULT_THRESHOLD
    any_order: bool = Field(default=False, description="Lists may come in any order.")

    def verify(self, evidence: Evidence) -> Verdict:
        if "result" not in evidence:
            return Verdict.all_of([Check("The eval gives a result", False, evidence.get("failure", ""))])
        result = evidence["result"]
        if self.match == "validate":
            checks = [self._validation(result, evidence.get("validation"))]
        elif isinstance(result, dict) and isinstance(self.expected, dict) and self.expected:
            checks = self._fields(result)
        else:
            checks = [self._check("The result", result, self.expected)]
        return Verdict.all_of(checks, debug={"result": result, "expected": self.expected})

    def _validation(self, result: Any, validation: dict[str, Any] | None) -> Check:
        if validation is None:
            raise ScorerError("The eval's validate() gave no verdict on this result.")
        if "error" in validation:
            raise ScorerError(validation["error"])
        if validation["expected"] != self.expected:
            raise ScorerError("The eval's validate() saw another expected value. Run the eval again.")
        label = f"validate() accepts the result, expecting {_shown(self.expected)}"
        return Check(label, validation["passed"], validation.get("reason") or f"It is {_shown(result)}.")

    def _fields(self, result: dict[str, Any]) -> list[Check]:
        checks = [
            self._check(name, result[name], wanted)
            if name in result
            else Check(f"{name} is {_shown(wanted)}", False, "It is missing.")
            for name, wanted in self.expected.items()
        ]
        if extra := {name: value for name, value in result.items() if name not in self.expected}:
            checks.append(Check("There is nothing else", False, f"There is also {_shown(extra)}."))
        return checks

    def _check(self, subject: str, found: Any, wanted: Any) -> Check:
        passed = self._same(found, wanted)
        verb = "is close to" if self.match == "fuzzy" else "is"
        return Check(
            f"{subject} {verb} {_shown(wanted)}", passed, "" if passed else f"It is {_shown(found)}."
        )

    def _same(self, found: Any, wanted: Any) -> bool:
        if isinstance(found, str) and isinstance(wanted, str):
            if self.match == "fuzzy":
                return not objection(found, wanted, self.threshold)
            return found.strip() == wanted.strip()
        if isinstance(found, dict) and isinstance(wanted, dict):
            return found.keys() == wanted.keys() and all(self._same(found[k], wanted[k]) for k in wanted)
        if isinstance(found, list) and isinstance(wanted, list):
            if len(found) != len(wanted):
                return False
            return self._pair_off(found, wanted) if self.any_order else all(map(self._same, found, wanted))
        # Python takes True for 1.
        return found == wanted and isinstance(found, bool) == isinstance(wanted, bool)

    def _pair_off(self, found: list[Any], wanted: list[Any]) -> bool:
        # Sorting puts partners side by side, except for text that is only close, which may sort elsewhere.
        waiting = deque(sorted(wanted, key=_place))
        for item in sorted(found, key=_place):
            place = next((place for place, other in enumerate(waiting) if self._same(item, other)), None)
            if place is None:
                return False
            del waiting[place]
        return True


def _place(value: Any) -> tuple[Any, ...]:
    """A sort key on which values that count as the same agree."""
    if isinstance(value, dict):
        return "object", sorted((name, _place(item)) for name, item in value.items())
    if isinstance(value, list):
        return "list", sorted(map(_place, value))
    if isinstance(value, str):
        return "text", value.strip().casefold(), value.strip()
    return ("literal", repr(value)) if value is None or isinstance(value, bool) else ("number", value)


def _shown(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return f"{text[:SHOWN]}…" if len(text) > SHOWN else text
