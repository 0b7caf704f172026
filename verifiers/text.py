"""Checks on the text of an answer."""

from typing import Annotated

from pydantic import AfterValidator, Field, field_validator

from verifiers.verdict import Check, Evidence, ScorerError, Verdict, Verifier

SHOWN = 200
REGEX_SECONDS = 1.0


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
    expected: Text
    ignore_case: bool = False

    def matches(self, answer: str) -> bool:
        raise NotImplementedError

    def label(self) -> str:
        raise NotImplementedError

    def folded(self, text: str) -> str:
        return text.strip().casefold() if self.ignore_case else text.strip()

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

    expected: Text = Field(title="Pattern", max_length=2000)

    def label(self) -> str:
        return f"The answer matches {quoted(self.expected)}"

    def matches(self, answer: str) -> bool:
        import regex

        try:
            flags = regex.IGNORECASE if self.ignore_case else 0
            return bool(regex.search(self.expected, answer, flags, timeout=REGEX_SECONDS))
        except TimeoutError:
            raise ScorerError("The pattern took too long on this answer.") from None
