"""Reading what a request carries."""

from typing import Any

from django import forms
from django.http import HttpRequest

from tasks_app.errors import BadInput


def whole_number(request: HttpRequest, name: str, default: int) -> int:
    text = request.GET.get(name, "")
    if not text:
        return default
    if not (text.isascii() and text.isdigit() and len(text) <= 18):
        raise BadInput(f"“{name}” must be a whole number, not “{text[:40]}”.")
    return int(text)


def cleaned(form: forms.Form) -> dict[str, Any]:
    """The form's values, or its first problem as BadInput."""
    for name, errors in form.errors.items():
        raise BadInput(f"{form[name].label}: {errors[0]}")
    return form.cleaned_data


class ListField(forms.CharField):
    """Names with commas between them."""

    def prepare_value(self, value: Any) -> str:
        return ", ".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        names = (name.strip() for name in super().clean(value).split(","))
        return list(dict.fromkeys(filter(None, names)))
