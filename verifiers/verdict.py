"""What every verifier takes and gives back."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel, ConfigDict

Evidence = Mapping[str, Any]
"""What a rollout left behind, as JSON: `answer`, `cart`, `url`, `screenshot`, `result`."""


class ScorerError(Exception):
    """The verifier could not judge this evidence. That says nothing about the model."""


@dataclass(frozen=True)
class Check:
    """One line of a verdict, worded for the person reading the replay."""

    label: str
    passed: bool
    detail: str = ""
    fault: str = ""
    """The failure mode that failing this check points to, such as `wrong_variant`."""
    value: float | None = None
    weight: float | None = None


@dataclass(frozen=True)
class Verdict:
    score: float
    """From 0 to 1."""
    passed: bool
    checks: Sequence[Check] = ()
    debug: Mapping[str, Any] = field(default_factory=dict)
    metrics: Mapping[str, float] = field(default_factory=dict)
    """Reported beside the score, with no weight in it."""

    @classmethod
    def all_of(cls, checks: Sequence[Check], **extra: Any) -> "Verdict":
        passed = all(check.passed for check in checks)
        return cls(float(passed), passed, checks, **extra)

    def validated(self) -> "Verdict":
        """Refuse figures that would poison an aggregate."""
        if not isinstance(self.score, int | float) or not 0 <= self.score <= 1:
            raise ScorerError(f"The verifier gave the score {self.score!r}, not a number from 0 to 1.")
        for name, value in self.metrics.items():
            if not isinstance(value, int | float) or not math.isfinite(value):
                raise ScorerError(f"The verifier gave {value!r} for the metric {name}.")
        return self


class Verifier(BaseModel):
    """A rule as data. Its fields are what a task stores under `verifier`, beside `type`."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    def verify(self, evidence: Evidence) -> Verdict:
        raise NotImplementedError
