"""The one table from a criterion's name to the parts of the score that stand in for it."""

import re
from collections.abc import Mapping, Sequence

LABELS = {
    "keyword_coverage": "Keyword coverage",
    "depth": "Depth",
    "structure": "Structure",
    "reasoning": "Reasoning language",
    "code_presence": "Code presence",
    "typescript_quality": "TypeScript quality",
    "completeness": "Completeness",
    "explanation": "Explanation",
    "subtopics": "Subtopics",
}

# Criteria, then their research parts, then their coding parts.
TABLE = [
    ("accuracy correctness", "keyword_coverage", "code_presence keyword_coverage completeness"),
    ("completeness", "keyword_coverage depth", "completeness"),
    ("depth currency", "depth", "completeness explanation"),
    ("structure clarity", "structure", "typescript_quality explanation"),
    ("reasoning nuance balance", "reasoning", "explanation"),
    ("context_awareness", "keyword_coverage reasoning", "keyword_coverage"),
    ("examples practical explanation", "depth structure", "explanation"),
    ("recommendation actionability guidance", "reasoning structure", "explanation"),
    ("code_quality", "", "typescript_quality completeness"),
    ("types type_safety complexity efficiency", "", "typescript_quality"),
    (
        "edge_cases timing cancellation singleton circular_detection error_reporting computed",
        "",
        "keyword_coverage",
    ),
]
RESEARCH = {name: research.split() for names, research, _ in TABLE for name in names.split()}
CODING = {name: coding.split() for names, _, coding in TABLE for name in names.split()}


def weigh(criteria: Sequence[tuple[str, float]], defaults: Mapping[str, float]) -> dict[str, float]:
    """A weight for each part in `defaults`, adding up to 1.

    A criterion's weight is split evenly among its parts. One that has none here is spread by `defaults`.
    """
    table = CODING if "code_presence" in defaults else RESEARCH
    weights = dict.fromkeys(defaults, 0.0)
    for name, weight in criteria:
        named = table.get(re.sub(r"[\s-]+", "_", name.strip().lower()), [])
        shares = {part: 1.0 for part in named if part in defaults} or defaults
        for part, share in _shares(shares).items():
            weights[part] += weight * share
    return _shares(weights if any(weights.values()) else defaults)


def _shares(weights: Mapping[str, float]) -> dict[str, float]:
    total = sum(weights.values())
    return {name: weight / total for name, weight in weights.items()}
