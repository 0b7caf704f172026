"""Scores as plain text, for a terminal or a file."""

from collections.abc import Iterator, Sequence

from runs.app_eval.evaluation import Scored, evaluation
from verifiers.app_eval import CAVEAT
from verifiers.app_eval.base import Scoring


def one_line(text: str, length: int) -> str:
    """An agent's text must not move the cursor or recolour the terminal."""
    line = " ".join("".join(char if char.isprintable() else " " for char in text[: length * 4]).split())
    return line if len(line) <= length else line[: length - 1] + "…"


def table(scored: Sequence[Scored], scoring: Scoring, *, verbose: bool = False) -> str:
    return "\n".join(_lines(scored, scoring, verbose))


def _lines(scored: Sequence[Scored], scoring: Scoring, verbose: bool) -> Iterator[str]:
    report = evaluation(scored, scoring, {})
    width = max(len(each.task.name) for each in scored)
    for kind, group in report["scores"].items():
        yield f"{kind.capitalize()}: mean {group['avg']:.1f}, from {group['min']:.1f} to {group['max']:.1f}"
        for each in (each for each in scored if each.task.verifier["type"] == kind):
            verdict = each.verdict
            word = "pass" if verdict.passed else "fail" if each.success else "error"
            error = one_line(each.error, 600 if verbose else 100)
            figure = f"{each.points:4.1f}/{verdict.debug['max_score']:g}"
            yield f"  {each.task.name:{width}}  {figure}  {word:5}  {error}".rstrip()
            for check in verdict.checks if verbose else ():
                if check.value is not None:
                    share = f"{check.value:.2f} × {check.weight:.2f}"
                    yield f"      {check.label:18}  {share}  {one_line(check.detail, 200)}"
        yield ""
    passed = sum(each.verdict.passed for each in scored)
    yield f"Overall: {report['overall_score']:.1f} ({scoring} scoring). {passed} of {len(scored)} passed."
    yield CAVEAT
