"""The figures of elizaOS's evaluator, faults included, so that a history of its scores can go on.

The order of the arithmetic is part of the definition: another order rounds differently.
"""

import re
from collections.abc import Mapping, Sequence

from verifiers.app_eval import typescript
from verifiers.app_eval.base import Criterion, Part, coverage
from verifiers.app_eval.criteria import CODING
from verifiers.app_eval.layout import HEADING, LIST_ITEM, Layout, step

_CONCLUSION = re.compile("conclusion|summary|overall|key findings|key takeaways")
_GRADES = [(2, "Poor"), (4, "Below Average"), (6, "Average"), (8, "Good")]
_BAND = re.compile(r"\s*(\d+(?:\.\d+)?)\s*-\s*(\d+(?:\.\d+)?)\s*")

_BLOCK = re.compile(r"```.*?```", re.DOTALL)
_FENCE = re.compile(r"^```\w*\n?|```$", re.MULTILINE)
_CODE_WORD = re.compile(r"\b(?:function|const|let|var|class|interface|type|export|import|async)\b")
_EXACT_BLOCKS = 100
_NO_CODE = 0.1
# The rows of the criteria table that this evaluator does not have.
_UNKNOWN = {
    *("accuracy", "depth", "currency", "structure", "clarity", "reasoning", "nuance", "balance"),
    *("context_awareness", "explanation", "actionability", "guidance"),
}


def research(
    answer: str, elements: Sequence[str], subtopics: Sequence[str], most: float
) -> tuple[float, dict[str, Part]]:
    text = _normalise(answer)
    elements = list(dict.fromkeys(elements))
    absent = [each for each in elements if _normalise(each) not in text and _ratio(each, text) < 0.7]
    found = coverage(elements, absent)
    covered = coverage(subtopics, [each for each in subtopics if _ratio(each, text) < 0.5])
    covered = Part(round(covered.value, 2), covered.detail)

    lines = [line.strip() for line in answer.split("\n")]
    layout = Layout(
        headings=sum(1 for line in lines if HEADING.match(line)),
        items=sum(1 for line in lines if LIST_ITEM.match(line)),
        paragraphs=sum(1 for above, line in zip(["", *lines], lines, strict=False) if line and not above),
    )
    length = len(answer.split())
    concludes = _CONCLUSION.search(answer.lower()) is not None
    structure = round(layout.points + step(length, [(500, 2), (300, 1.5), (150, 0.75)]) + 2 * concludes, 1)
    detail = f"{layout}, words: {length}, {'a' if concludes else 'no'} conclusion"

    total = 0.40 * (found.value * most) + 0.35 * (covered.value * most) + 0.25 * structure
    parts = {"keyword_coverage": found, "subtopics": covered, "structure": Part(structure / 10, detail)}
    return round(total * 2) / 2, parts


def research_feedback(points: float, rubric: Mapping[str, str]) -> str:
    if not rubric:
        return next((grade for top, grade in _GRADES if points <= top), "Excellent")
    for band, text in rubric.items():
        if (ends := _BAND.fullmatch(band)) and float(ends[1]) <= points <= float(ends[2]):
            return text
    return "Score outside rubric range"


def _normalise(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.lower()))


def _ratio(phrase: str, text: str) -> float:
    words = _normalise(phrase).split()
    terms = [word for word in words if len(word) >= 4] or words
    return sum(term in text for term in terms) / len(terms) if terms else 0.0


def coding(answer: str, keywords: Sequence[str]) -> tuple[dict[str, Part], str]:
    """The parts, and the feedback."""
    blocks = _BLOCK.findall(answer)
    code = "\n".join(_FENCE.sub("", block) for block in blocks) if blocks else answer
    lowered = answer.lower()
    missing = [keyword for keyword in keywords if keyword.lower() not in lowered]
    parts = {
        "code_presence": Part(1.0, "a fenced block") if blocks else _unfenced_presence(answer),
        "keyword_coverage": coverage(keywords, missing) if keywords else Part(0.5, "the task has none"),
        "typescript_quality": typescript.quality(code),
        "completeness": typescript.completeness(code, has_arrow="=>" in answer, braces_in=code),
        "explanation": _explanation(answer, blocks),
    }
    remarks = ["No code found in response"] if parts["code_presence"].value == _NO_CODE else []
    if missing:
        remarks.append(f"Missing keywords: {', '.join(missing)}")
    return parts, "; ".join(remarks) or "OK"


def weigh_coding(
    parts: Mapping[str, Part], criteria: Sequence[Criterion], defaults: Mapping[str, float]
) -> tuple[float, dict[str, float]]:
    """The share of the maximum, and each part's weight in it. An unknown criterion is worth a half."""
    if not criteria:
        return _add([parts[name].value * weight for name, weight in defaults.items()]), dict(defaults)
    weights = dict.fromkeys(parts, 0.0)
    total = _add([criterion.weight for criterion in criteria])
    if not total:
        return 0.5, weights
    terms = []
    for criterion in criteria:
        names = [] if criterion.name in _UNKNOWN else CODING.get(criterion.name, [])
        value = _add([parts[name].value for name in names]) / len(names) if names else 0.5
        terms.append(criterion.weight * value)
        for name in names:
            weights[name] += criterion.weight / total / len(names)
    return _add(terms) / total, weights


def _add(terms: Sequence[float]) -> float:
    # From Python 3.12 `sum` corrects rounding errors, and the evaluator's figures include them.
    total = 0.0
    for term in terms:
        total += term
    return total


def _unfenced_presence(answer: str) -> Part:
    has_word = _CODE_WORD.search(answer)
    if has_word and "{" in answer and "}" in answer:
        return Part(0.8, "code with no fence")
    if has_word or re.search(r"`[^`]+`", answer):
        return Part(0.5, "a word of code")
    return Part(_NO_CODE, "no code")


def _explanation(answer: str, blocks: Sequence[str]) -> Part:
    # Deleting each block in turn takes quadratic time. One pass differs only where a block's text
    # also appears across the ends of two others, so it serves for answers with very many blocks.
    if len(blocks) > _EXACT_BLOCKS:
        answer = _BLOCK.sub("", answer)
    else:
        for block in blocks:
            answer = answer.replace(block, "")
    count = len(answer.split())
    value = 0.2 if count < 30 else min(0.5 + 0.5 * ((count - 30) / 70), 1.0)
    return Part(value, f"words outside the code: {count}")
