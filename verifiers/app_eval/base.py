"""What the research and coding verifiers share: their fields, and how parts become a verdict."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, ClassVar, Literal

from pydantic import BaseModel, Field, StringConstraints

from verifiers.app_eval import CAVEAT
from verifiers.app_eval.criteria import LABELS, weigh
from verifiers.verdict import Check, Evidence, Verdict, Verifier

Scoring = Literal["standard", "eliza"]
Phrases = Annotated[
    list[Annotated[str, StringConstraints(pattern=r"\S", max_length=200)]], Field(max_length=200)
]
MaxScore = Annotated[float, Field(gt=0, le=1_000_000)]

FAILED = "Task did not complete successfully"
FULL_RELEVANCE = 1 / 3
"""An answer with this share of the keywords is on topic."""


class Criterion(BaseModel, frozen=True):
    name: str
    weight: float = Field(ge=0, le=1_000_000)
    description: str = ""


@dataclass(frozen=True)
class Part:
    value: float
    """From 0 to 1."""
    detail: str

    def scaled(self, factor: float, reason: str) -> "Part":
        if factor >= 1 or not self.value:
            return self
        return replace(self, value=self.value * factor, detail=f"{self.detail}; × {factor:.2f} as {reason}")


def coverage(keywords: Sequence[str], missing: Sequence[str]) -> Part:
    found = len(keywords) - len(missing)
    detail = f"{found} of {len(keywords)}" + (f"; missing: {', '.join(missing)}" if missing else "")
    return Part(found / len(keywords) if keywords else 0.0, detail)


def on_topic(parts: Mapping[str, Part], keywords: Part | None) -> dict[str, Part]:
    """Add the keyword part, if the task has one. Without keywords in the answer, form earns little."""
    if keywords is None:
        return dict(parts)
    factor = keywords.value / FULL_RELEVANCE
    scaled = {name: part.scaled(factor, "few keywords are used") for name, part in parts.items()}
    return {"keyword_coverage": keywords, **scaled}


class Heuristic(Verifier):
    """Reads the evidence's `answer`, and a command agent's `success` and `error`."""

    default_weights: ClassVar[Mapping[str, float]]

    prompt: str = Field(
        default="", description="Text copied from it earns nothing. A run uses the task's own."
    )
    keywords: Phrases = Field(default=[], description="Whole words that a good answer uses.")
    criteria: list[Criterion] = Field(default=[], max_length=100, description="They weight the parts.")
    max_score: MaxScore = Field(default=10, description="Half of it passes.")
    scoring: Scoring = Field(default="standard", description="A run's own setting replaces this.")

    def standard_parts(self, answer: str) -> dict[str, Part]:
        raise NotImplementedError

    def eliza_verdict(self, evidence: Evidence) -> Verdict:
        raise NotImplementedError

    def verify(self, evidence: Evidence) -> Verdict:
        if self.scoring == "eliza":
            return self.eliza_verdict(evidence)
        if failed := self.zero_if_failed(evidence):
            return failed
        parts = self.standard_parts(str(evidence["answer"]))
        defaults = {name: self.default_weights[name] for name in parts}
        weights = weigh([(criterion.name, criterion.weight) for criterion in self.criteria], defaults)
        points = round(sum(weights[name] * part.value for name, part in parts.items()) * self.max_score, 1)
        weak = [f"{LABELS[name]}: {part.detail}" for name, part in parts.items() if part.value < 0.5]
        return self.verdict(points, parts, weights, feedback=". ".join(weak) or "OK")

    def zero_if_failed(self, evidence: Evidence) -> Verdict | None:
        if evidence.get("answer") and evidence.get("success", True):
            return None
        failure = str(evidence.get("error") or FAILED)
        verdict = self.verdict(0, {}, {}, feedback=failure)
        return replace(verdict, checks=[Check("The agent gave an answer", False, failure)])

    def verdict(
        self,
        points: float,
        parts: Mapping[str, Part],
        weights: Mapping[str, float],
        *,
        feedback: str,
        passed: bool | None = None,
        max_score: float | None = None,
    ) -> Verdict:
        max_score = max_score or self.max_score
        checks = [
            Check(LABELS[name], part.value >= 0.5, part.detail, value=part.value, weight=weights[name])
            for name, part in parts.items()
        ]
        debug = {
            "scoring": self.scoring,
            "points": points,
            "max_score": int(max_score) if max_score == int(max_score) else max_score,
            "feedback": feedback,
            "breakdown": {name: round(part.value, 3) for name, part in parts.items()},
            "caveat": CAVEAT,
        }
        passed = points >= max_score / 2 if passed is None else passed
        return Verdict(min(points / max_score, 1.0), passed, checks, debug, {"points": points})
