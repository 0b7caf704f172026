"""Checks on the text of an answer."""

import math
import re
import unicodedata
from typing import Annotated

from pydantic import AfterValidator, Field, field_validator

from verifiers.verdict import Check, Evidence, ScorerError, Verdict, Verifier

SHOWN = 200
REGEX_SECONDS = 1.0
MAX_UNROLLED = 200_000


def answer_in(evidence: Evidence) -> str:
    return str(evidence.get("answer") or "").strip()


def quoted(text: str) -> str:
    return f"“{text[:SHOWN]}…”" if len(text) > SHOWN else f"“{text}”"


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("is empty, so a model that says nothing would pass")
    return text


Text = Annotated[str, AfterValidator(_not_blank)]


class TextVerifier(Verifier):
    expected: Text = Field(title="Expected answer")
    ignore_case: bool = False

    def matches(self, answer: str) -> bool:
        raise NotImplementedError

    def label(self) -> str:
        raise NotImplementedError

    def folded(self, text: str) -> str:
        # Some systems save é as e and an accent. It is the same text.
        text = unicodedata.normalize("NFC", text.strip())
        return text.casefold() if self.ignore_case else text

    def verify(self, evidence: Evidence) -> Verdict:
        answer = answer_in(evidence)
        if answer and self.matches(answer):
            return Verdict.all_of([Check(self.label(), True)])
        detail = f"It is {quoted(answer)}." if answer else "There is no answer."
        return Verdict.all_of([Check(self.label(), False, detail)])


class Exact(TextVerifier):
    """The answer equals the expected text, after trimming both."""

    def label(self) -> str:
        return f"The answer is {quoted(self.expected.strip())}"

    def matches(self, answer: str) -> bool:
        return self.folded(answer) == self.folded(self.expected)


class Contains(TextVerifier):
    """The expected text is somewhere in the answer."""

    def label(self) -> str:
        return f"The answer contains {quoted(self.expected.strip())}"

    def matches(self, answer: str) -> bool:
        return self.folded(self.expected) in self.folded(answer)


class Regex(TextVerifier):
    """A regular expression is found in the answer. Anchor it with ^ and $ to match the whole."""

    expected: Text = Field(title="Pattern", description="In Python's syntax.", max_length=2000)

    @field_validator("expected")
    @classmethod
    def _compiles(cls, pattern: str) -> str:
        import regex

        if _unrolled_size(pattern) > MAX_UNROLLED:
            raise ValueError("the pattern's repeat counts multiply to too much")
        try:
            # `re` keeps out the extensions of `regex`, such as recursion, whose memory has no bound.
            re.compile(pattern)
            regex.compile(pattern)
        except (re.error, regex.error, RecursionError, OverflowError) as error:
            raise ValueError(f"not a regular expression ({error})") from None
        return pattern

    def label(self) -> str:
        return f"The answer matches {quoted(self.expected)}"

    def matches(self, answer: str) -> bool:
        import regex

        flags = regex.IGNORECASE if self.ignore_case else 0
        try:
            return bool(regex.search(self.expected, answer, flags, timeout=REGEX_SECONDS, concurrent=True))
        except TimeoutError:
            raise ScorerError("The pattern took too long on this answer. Look for nested repeats.") from None


def _unrolled_size(pattern: str) -> int:
    """An upper bound. `regex` copies a repeat's body once for each required match, with no timeout."""
    pattern = "".join(pattern.split())
    copies = math.prod(int(least or 1) + 1 for least in re.findall(r"\)(?:\{(\d+)|\+)", pattern))
    return copies * (len(pattern) + sum(map(int, re.findall(r"(?<!\))\{(\d+)", pattern))))
