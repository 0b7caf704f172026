"""The first words of prompts and answers, for the rows of one page."""

from collections.abc import Sequence
from typing import NamedTuple

from django.db.models.fields.json import KeyTextTransform
from django.db.models.functions import Left

from runs.models import Rollout

LENGTH = 160


class Preview(NamedTuple):
    prompt: str = ""
    answer: str | None = None


def previews(rollout_ids: Sequence[int]) -> list[Preview]:
    """In the order of `rollout_ids`."""
    texts = Left("version__prompt", LENGTH), Left(KeyTextTransform("answer", "evidence__data"), LENGTH)
    rows = Rollout.objects.filter(pk__in=rollout_ids).values_list("pk", *texts)
    found = {pk: Preview(prompt, answer) for pk, prompt, answer in rows}
    return [found.get(pk, Preview()) for pk in rollout_ids]
