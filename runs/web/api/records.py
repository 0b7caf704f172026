"""Saving and deleting a suite or a model, with a line in the admin's log."""

from typing import Any

from django.contrib.admin.models import ADDITION, CHANGE, DELETION
from django.contrib.auth.models import User
from django.db import IntegrityError, transaction

from runs.models import ModelConfig
from tasks_app.admin import editing
from tasks_app.errors import BadInput
from tasks_app.models import Suite


def change(row: Suite | ModelConfig, values: dict[str, Any]) -> list[str]:
    """Set the values on `row`, unsaved, and name those that differ."""
    changed = [name for name, value in values.items() if getattr(row, name) != value]
    for name in changed:
        setattr(row, name, values[name])
    return changed


@transaction.atomic
def save(row: Suite | ModelConfig, *, user: User, changed: list[str] | None = None) -> None:
    """Without `changed`, it is new."""
    try:
        row.save(update_fields=changed)
    except IntegrityError:
        raise BadInput(f"There is already a {row._meta.verbose_name} named {row.name}.") from None
    if changed is None:
        editing.log(user, type(row), [(row.pk, row.name)], "Added.", ADDITION)
    elif changed:
        editing.log(user, type(row), [(row.pk, row.name)], f"Changed the {', '.join(changed)}.", CHANGE)


@transaction.atomic
def delete(row: Suite | ModelConfig, *, user: User) -> None:
    editing.log(user, type(row), [(row.pk, row.name)], "", DELETION)
    row.delete()
