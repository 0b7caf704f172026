"""A number in an answer, within a tolerance."""

import re
from fractions import Fraction

from pydantic import Field, field_validator

from verifiers.text import answer_in, quoted
from verifiers.verdict import Check, Evidence, Verdict, Verifier

# Takes all that hangs together, so that `3,5` or `1.2.3` is refused whole and not read as its last part.
_CANDIDATE = re.compile(r"(?:(?<![\w)])[-−][$€£]?)?(?:(?<![\w.])\.)?\d+(?:[.,/]\d+)*(?:[eE][-+]?\d+)?")
_NUMBER = re.compile(
    r"[-+]?(?:\d+/\d+|(?:\d+|[1-9]\d{0,2}(?:,\d{3})+|(?=\.))(?:\.\d+)?(?:[eE][-+]?\d{1,3})?)"
)
_SIGNS = str.maketrans({"−": "-", "$": None, "€": None, "£": None, "%": None})


def number_from(text: str) -> Fraction | None:
    """Exact, so that 0.3 is within 0.1 of 0.2."""
    text = text.translate(_SIGNS).strip()
    try:
        return Fraction(text.replace(",", "")) if _NUMBER.fullmatch(text) else None
    except (ValueError, ZeroDivisionError):
        return None


class Numeric(Verifier):
    """The last number in the answer is the expected one, within a tolerance."""

    expected: str = Field(title="Expected number", max_length=100, coerce_numbers_to_str=True)
    tolerance: float = Field(default=0, ge=0, allow_inf_nan=False)
    relative: bool = Field(default=False, description="The tolerance is a share of the number: 0.01 is 1%.")

    @field_validator("expected")
    @classmethod
    def _is_a_number(cls, text: str) -> str:
        if number_from(text) is None:
            raise ValueError(f"{quoted(text)} is not a number written like 1234.5, -2e3 or 3/4")
        return text

    def verify(self, evidence: Evidence) -> Verdict:
        within = f"{self.tolerance * 100:g}%" if self.relative else f"{self.tolerance:g}"
        label = f"The answer is {self.expected.strip()}" + (f" ± {within}" if self.tolerance else "")
        candidates = _CANDIDATE.findall(answer_in(evidence))
        if not candidates:
            return Verdict.all_of([Check(label, False, "There is no number in the answer.")])
        found, expected = number_from(candidates[-1]), number_from(self.expected)
        if found is None or expected is None:
            return Verdict.all_of([Check(label, False, f"{quoted(candidates[-1])} is not one number.")])
        allowed = Fraction(str(self.tolerance)) * (abs(expected) if self.relative else 1)
        detail = f"Its last number is {quoted(candidates[-1])}."
        return Verdict.all_of([Check(label, abs(found - expected) <= allowed, detail)])
