from typing import Any

from django.core.management import CommandParser

from evalsite.management.base import Subcommand
from evalsite.management.printing import Printer
from runs.analysis import figures
from runs.analysis.compare import Contrast, TaskChange, compare, find_entry

_SHOWN = 10


class Command(Subcommand):
    help = "Compare two models, from one run or two, on the tasks that both ran."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("a", metavar="RUN[:MODEL]", help="A, the baseline.")
        parser.add_argument("b", metavar="RUN[:MODEL]", help="B. The difference is B minus A.")
        parser.add_argument("--json", action="store_true", help="Print JSON.")

    def handle(self, *args: Any, **options: Any) -> None:
        (contrast,) = compare(find_entry(options["a"]), [find_entry(options["b"])])
        if options["json"]:
            self.print_json(contrast.as_dict())
        else:
            _print(Printer(self), contrast)


def _print(out: Printer, contrast: Contrast) -> None:
    comparison = contrast.comparison
    sides = [comparison.a.label, comparison.b.label]
    out.line(comparison.sentence, "bold")
    if comparison.tasks:
        counts = (
            f"{comparison.b_better:,} improved, {comparison.a_better:,} regressed, {comparison.tied:,} tied"
        )
        out.line(
            f"{figures.plural(comparison.tasks, 'task')}: {counts} ({figures.p_value(comparison.p_value)})."
        )
    for note in comparison.notes:
        out.line(note, "dim")
    if comparison.tasks:
        out.table(["", *sides, "Change"], ([m.label, m.a, m.b, m.change] for m in contrast.metrics))
    for heading, tasks, total in (
        ("Regressed", contrast.regressed, comparison.a_better),
        ("Improved", contrast.improved, comparison.b_better),
    ):
        if total:
            out.table([_heading(heading, total), *sides], map(_row, tasks[:_SHOWN]))
    if contrast.left_out:
        rows = ([task.name, task.reason] for task in contrast.left_out[:_SHOWN])
        out.table([_heading("Left out", contrast.left_out_count), "Why"], rows, left=2)


def _heading(words: str, total: int) -> str:
    return f"{words} ({_SHOWN} of {total:,})" if total > _SHOWN else words


def _row(task: TaskChange) -> list[str]:
    return [task.name, f"{task.a_passed}/{task.a_trials}", f"{task.b_passed}/{task.b_trials}"]
