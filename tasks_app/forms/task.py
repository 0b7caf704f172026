"""The task editor: labels, prompt, page, check and solution."""

from dataclasses import replace
from typing import Any

from django import forms
from django.http import QueryDict

from tasks_app.errors import BadInput
from tasks_app.files.authored import (
    AUTHORED,
    can_rename,
    check_authored,
    info_model,
    registered_verifiers,
    with_prompt,
    with_site,
)
from tasks_app.forms.derived import DerivedForm
from tasks_app.forms.fields import LinesField, SolutionField, TextField, area
from tasks_app.models import Task
from tasks_app.spec import NAME_LENGTH, TaskSpec
from verifiers.registry import VERIFIERS, verifier_class

VERIFIER_LABELS = {
    "exact": "Exact text",
    "contains": "Contains text",
    "regex": "Regular expression",
    "numeric": "Number",
    "json": "JSON",
    "fuzzy": "Nearly the text",
    "judge": "Model as judge",
}


class CategoriesField(LinesField):
    def validate(self, value: Any) -> None:
        super().validate(value)
        if any(len(name) > NAME_LENGTH for name in value):
            raise forms.ValidationError(f"A category's name has at most {NAME_LENGTH} characters.")


def suite_field(**options: Any) -> forms.CharField:
    return forms.CharField(max_length=NAME_LENGTH, widget=forms.TextInput({"list": "suites"}), **options)


class TaskForm(forms.Form):
    """For a kind that holds code, only the labels can be edited. `spec` is the result."""

    suite = suite_field(help_text="Pick one, or type a new name.")
    name = forms.CharField(max_length=NAME_LENGTH)
    categories = CategoriesField()
    prompt = TextField(required=True, widget=area(3), help_text="Sent to the model exactly as written.")
    verifier_type = forms.ChoiceField()
    solution = SolutionField(label="Steps", widget=area(2), help_text="One step on each line.")

    spec: TaskSpec

    def __init__(self, task: Task | None, stored: TaskSpec, data: QueryDict | None) -> None:
        super().__init__(data, use_required_attribute=False, label_suffix="")
        self.task, self.stored = task, stored
        self.is_editable = stored.kind in AUTHORED
        self.initial = {"name": stored.name, "categories": CategoriesField().shown(stored.categories)}
        if task:
            del self.fields["suite"]
            self.fields["name"].disabled = not can_rename(task.suite.name, stored.kind)
        if not self.is_editable:
            for name in ("prompt", "verifier_type", "solution"):
                del self.fields[name]
            return

        choices = AUTHORED[stored.kind].verifiers
        was = stored.verifier.get("type", choices[0])
        posted = data.get("verifier_type") if data else None
        self.chosen = posted if posted in choices else was
        self.fields["verifier_type"] = forms.ChoiceField(
            label="Verifier",
            choices=[(name, VERIFIER_LABELS.get(name, name.capitalize())) for name in choices],
            widget=forms.Select({"data-submits": "switch"}) if len(choices) > 1 else forms.HiddenInput,
        )
        solution = SolutionField().shown(stored.solution)
        self.initial |= {"prompt": stored.prompt, "verifier_type": was, "solution": solution}
        self.info = self._info_form(data)
        self.check = self._check_form(data, was)

    def _info_form(self, data: QueryDict | None) -> DerivedForm:
        form = DerivedForm(info_model(self.stored.kind), self.stored.info, data, prefix="info")
        if field := form.fields.get("verifier_path"):
            own = form.initial["verifier_path"]
            built_in = own if own == VERIFIERS["cart"] else ""
            names = registered_verifiers()
            field.widget = forms.Select(
                choices=[(built_in, "None: use the checks"), *zip(names, names, strict=True)]
            )
        return form

    def _check_form(self, data: QueryDict | None, was: str) -> DerivedForm:
        stored = self.stored.verifier if self.chosen == was else {}
        stored = {key: value for key, value in stored.items() if key != "type"}
        model = verifier_class(self.chosen)
        switched = data is not None and data.get("shown_verifier") != self.chosen
        # A verifier's `prompt` follows the task's, and its `scoring` is chosen by each run.
        hidden = ["prompt", "scoring"]
        form = DerivedForm(model, stored, None if switched else data, prefix="check", hidden=hidden)
        if data and switched and "expected" in form.fields and data.get("check-expected"):
            form.initial["expected"] = data["check-expected"]
        return form

    @property
    def is_reshaping(self) -> bool:
        """The page asked for other fields, and not to save."""
        if not (self.is_bound and self.is_editable):
            return False
        return not self.check.is_bound or any(button in self.data for button in ("add", "remove", "switch"))

    def _edited(self, name: str, stored: Any) -> Any:
        unchanged = self.cleaned_data[name] == self.fields[name].to_python(self.initial[name])
        return stored if unchanged else self.cleaned_data[name]

    def clean(self) -> None:
        parts_are_valid = not self.is_editable or (self.info.is_valid() & self.check.is_valid())
        if self.errors or not parts_are_valid:
            raise forms.ValidationError("Nothing was saved. Mend what is marked below.")
        categories = tuple(sorted(set(self._edited("categories", self.stored.categories))))
        self.spec = replace(self.stored, name=self._edited("name", self.stored.name), categories=categories)
        if not self.is_editable:
            return
        info = self.info.value
        draft = replace(
            self.spec,
            prompt=self._edited("prompt", self.stored.prompt),
            verifier={"type": self.chosen, **self.check.value},
            info=info if info == self.stored.info else with_site(self.stored.kind, info),
            solution=self._edited("solution", self.stored.solution),
        )
        self.spec = with_prompt(draft, self.stored)
        try:
            check_authored(self.spec)
        except BadInput as error:
            raise forms.ValidationError(f"Nothing was saved: {error}") from None
