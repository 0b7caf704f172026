"""What an eval file imports. `docs/custom-evals.md` is the manual."""

from tasks_app.evals.definition import Case, Eval
from tasks_app.evals.find import Find
from tasks_app.evals.page import Element, Page, form_values, ids_of, read
from tasks_app.evals.stagehand import Acted, Stagehand, WrongAnswer

__all__ = [
    "Acted",
    "Case",
    "Element",
    "Eval",
    "Find",
    "Page",
    "Stagehand",
    "WrongAnswer",
    "form_values",
    "ids_of",
    "read",
]
