"""The models of a view, each with its label and its colour."""

from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urlencode

from django.db.models import Min

from runs.models import Entry

SERIES = 10
BASELINE_COLOUR = "var(--baseline)"


@dataclass(frozen=True)
class Model:
    """One model in one run."""

    entry_id: int
    run_id: int
    name: str
    label: str
    is_baseline: bool
    colour: str

    @property
    def query(self) -> str:
        """The filter that picks it out."""
        return urlencode({"model": self.name} if self.label == self.name else {"entry": self.entry_id})


def lineup(entries: Sequence[Entry], *, number_runs: bool = True) -> list[Model]:
    """Labels carry the run's number where the entries come from several runs."""
    number_runs = number_runs and len({entry.run_id for entry in entries}) > 1
    baselines = {entry.name for entry in entries if entry.spec.get("provider") == "baseline"}
    colours = _colours({entry.name for entry in entries} - baselines)
    return [
        Model(
            entry.pk,
            entry.run_id,
            entry.name,
            f"{entry.name} #{entry.run_id}" if number_runs else entry.name,
            entry.name in baselines,
            colours.get(entry.name, BASELINE_COLOUR),
        )
        for entry in entries
    ]


def _colours(names: set[str]) -> dict[str, str]:
    """Colours go round in the order that models were first run, so each keeps its own on every page.

    Only where two in one view would share a colour does the newer one borrow a free one.
    """
    seen = Entry.objects.exclude(name__startswith="baseline/").values("name").annotate(first=Min("id"))
    order = seen.order_by("first").values_list("name", flat=True) if names else []
    slots = {name: place % SERIES for place, name in enumerate(order) if name in names}
    free = [slot for slot in range(SERIES) if slot not in slots.values()]
    taken = set()
    for name, slot in slots.items():
        if slot in taken and free:
            slots[name] = free.pop(0)
        taken.add(slot)
    return {name: f"var(--series-{slot + 1})" for name, slot in slots.items()}
