"""Text that is nearly the same.

The similarity is the one in Stagehand's evals, so thresholds carry over. Alone it takes "$1,999" for
"$1,299" and "unavailable" for "available", so numbers and negations must agree as well.
"""

import re
import unicodedata
from collections import defaultdict, deque
from decimal import Decimal
from typing import Annotated

from pydantic import Field

from verifiers.text import Text, answer_in, quoted
from verifiers.verdict import Check, Evidence, Verdict, Verifier

DEFAULT_THRESHOLD = 0.85
Threshold = Annotated[float, Field(gt=0, le=1, description="The least similarity that passes, up to 1.")]

_IGNORED = str.maketrans("", "", ";/#!$%^&*:{}=-_`~()")
_NUMBER = re.compile(
    r"(?P<minus>(?<!\w)[-−][$€£¥]?)?"
    r"(?P<digits>\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?|(?<![\w.])\.\d+)"
    r"(?P<scale>(?:k|m|bn?)\b)?"
    r"|\b(?P<word>zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
    r"|(?:thir|four|fif|six|seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty"
    r"|hundred|thousand|[mb]illion|half|dozen)\b"
)
_NEGATION = re.compile(r"\b(?:no|not|non|never|without|cannot)\b|n['’]t\b")
_NEGATIVE_PREFIXES = ("un", "in", "im", "dis", "non", "de")


def similarity(actual: str, expected: str) -> float:
    """Jaro-Winkler similarity, ignoring case, spacing and most punctuation."""
    first, second = _clean(actual), _clean(expected)
    jaro = _jaro(first.replace(" ", ""), second.replace(" ", ""))
    if jaro <= 0.7:
        return jaro
    prefix = max(n for n in range(min(4, len(first), len(second)) + 1) if first[:n] == second[:n])
    return jaro + 0.1 * prefix * (1 - jaro)


def objection(actual: str, expected: str, threshold: float) -> str:
    """Why `actual` cannot stand for `expected`, or nothing if it can."""
    if actual.strip() == expected.strip():
        return ""
    if _numbers(actual) != _numbers(expected):
        return "the numbers differ"
    if _negates(actual.lower(), expected.lower()):
        return "one negates the other"
    found = similarity(actual, expected) if _clean(expected) else 0.0
    return "" if found >= threshold else f"the similarity is {found:.3f}, under {threshold:g}"


class Fuzzy(Verifier):
    """The answer is nearly the expected text, with the same numbers."""

    expected: Text
    threshold: Threshold = DEFAULT_THRESHOLD

    def verify(self, evidence: Evidence) -> Verdict:
        answer = answer_in(evidence)
        reason = objection(answer, self.expected, self.threshold)
        detail = f"It is {quoted(answer)}: {reason}." if reason else ""
        return Verdict.all_of([Check(f"The answer is close to {quoted(self.expected)}", not reason, detail)])


def _clean(text: str) -> str:
    text = " ".join(text.lower().split()).translate(_IGNORED)
    return ", ".join(part.strip() for part in text.split(",")).strip()


def _jaro(first: str, second: str) -> float:
    # RapidFuzz rounds half the transpositions down. Stagehand does not, and some scores differ.
    if first == second:
        return 1.0
    window = max(len(first), len(second)) // 2 - 1
    unmatched: dict[str, deque[int]] = defaultdict(deque)
    for place, character in enumerate(second):
        unmatched[character].append(place)
    matched = []
    for place, character in enumerate(first):
        places = unmatched[character]
        while places and places[0] < place - window:
            places.popleft()
        if places and places[0] <= place + window:
            matched.append(places.popleft())
    if not (count := len(matched)):
        return 0.0
    transposed = sum(second[a] != second[b] for a, b in zip(matched, sorted(matched), strict=True)) / 2
    return (count / len(first) + count / len(second) + (count - transposed) / count) / 3


def _numbers(text: str) -> list[object]:
    return [
        found["word"] or (bool(found["minus"]), Decimal(found["digits"].replace(",", "")), found["scale"])
        for found in _NUMBER.finditer(unicodedata.normalize("NFKC", text).lower())
    ]


def _negates(first: str, second: str) -> bool:
    if len(_NEGATION.findall(first)) != len(_NEGATION.findall(second)):
        return True
    changed = set(re.findall(r"\w+", first)) ^ set(re.findall(r"\w+", second))
    return any(prefix + word in changed for word in changed for prefix in _NEGATIVE_PREFIXES)
