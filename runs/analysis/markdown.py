"""A run as Markdown, fit for a pull request."""

import re
from collections.abc import Sequence

from runs.analysis import digest, figures
from runs.analysis.compare import Contrast
from runs.analysis.selection import Selection
from runs.analysis.summary import summarise
from runs.analysis.verdicts import verdicts

_LISTED_TASKS = 10
_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$!]|^[-+=]")
# GitHub finds mentions, issue numbers and addresses after it has removed backslashes.
_AUTOLINK = re.compile(r"@|#|:(?=//)|(?<=www)\.", re.IGNORECASE)


def escaped(text: str) -> str:
    """One line that shows `text` and does nothing."""
    inert = _AUTOLINK.sub("\u2060\\g<0>\u2060", " ".join(text.split()))
    return _MARKUP.sub(r"\\\g<0>", inert)


def summary_markdown(
    selection: Selection, contrasts: Sequence[Contrast], failures: Sequence[str] | None
) -> str:
    """`failures` is None where no gate was set."""
    run, found = selection.runs[0], verdicts(selection)
    blocks = [f"### {escaped(run.name)}: run {run.pk}, {run.status}"]
    if failures is not None:
        blocks.append("**The gates failed.**" if failures else "**The gates passed.**")
        blocks.append("\n".join(f"- {escaped(failure)}" for failure in failures))
    blocks.append(escaped(" ".join([run.reason, *found.sentences, *found.notes])))
    rows = [[digest.title(s.model), *digest.cells(s.figures)] for s in summarise(selection)]
    blocks.append(_table(["Model", *digest.HEADINGS], rows))
    for contrast in contrasts:
        blocks += _against_baseline(contrast)
    return "\n\n".join(filter(None, blocks)) + "\n"


def _against_baseline(contrast: Contrast) -> list[str]:
    comparison = contrast.comparison
    counts = f"Tasks: {comparison.b_better:,} improved, {comparison.a_better:,} regressed, "
    counts += f"{comparison.tied:,} unchanged, {contrast.left_out_count:,} left out."
    rows = [
        [task.name, f"{task.a_passed}/{task.a_trials}", f"{task.b_passed}/{task.b_trials}"]
        for task in contrast.regressed[:_LISTED_TASKS]
    ]
    more = comparison.a_better - len(rows)
    return [
        f"#### {escaped(comparison.b.name)} against run {comparison.a.run_id}",
        escaped(" ".join([comparison.sentence, *comparison.notes, counts])),
        _table(["Regressed task", "Before", "Now"], rows) if rows else "",
        f"And {figures.plural(more, 'more task')}." if more else "",
    ]


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [headings, [":--", *["--:"] * (len(headings) - 1)], *(list(map(escaped, row)) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
