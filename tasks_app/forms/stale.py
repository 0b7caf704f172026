"""Two people who edit one thing must not overwrite each other."""

import hashlib
import json
from typing import Any

from django import forms
from django.db import transaction


def stamp(*state: Any) -> str:
    """Goes out with a form and comes back with it. If it no longer fits, someone saved in between."""
    return hashlib.sha256(json.dumps(state, sort_keys=True, default=str).encode()).hexdigest()[:16]


class StampedForm(forms.ModelForm):
    seen = forms.CharField(widget=forms.HiddenInput, required=False)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["seen"] = self._stamp()

    def _stamp(self) -> str:
        # The admin saves in one transaction, so the lock holds until it has.
        with transaction.atomic():
            row = type(self.instance).objects.select_for_update().filter(pk=self.instance.pk)
            return stamp(row.values().first())

    def clean(self) -> dict[str, Any] | None:
        if self.instance.pk and self.cleaned_data.get("seen") != self.initial["seen"]:
            raise forms.ValidationError(
                "Someone else saved this while you were editing, so nothing was saved. "
                "Copy what you need, and open it again."
            )
        return super().clean()
