"""The names, sites and categories of a run's tasks, in the order of the `task` column's numbers."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from django.db.models import Sum

from runs.analysis import cache
from runs.analysis.cache import Arrays
from runs.analysis.columns import columns_of, fetch_arrays
from runs.models import Rollout, Run
from tasks_app.evals.names import eval_name
from tasks_app.models import Suite, Task, TaskVersion

NO_LABEL = "(none)"
_BYTES_PER_NAME = 250


@dataclass(frozen=True)
class Tagging:
    """Which tasks carry which labels: task `tasks[i]` has `labels[codes[i]]`. Sorted by task."""

    labels: list[str]
    tasks: np.ndarray
    codes: np.ndarray

    @classmethod
    def of(cls, tasks: np.ndarray, texts: Sequence[str]) -> "Tagging":
        labels = sorted(dict.fromkeys(texts), key=natural)
        numbers = {label: code for code, label in enumerate(labels)}
        codes = np.fromiter(map(numbers.__getitem__, texts), np.int64, len(texts))
        order = np.argsort(tasks, kind="stable")
        return cls(labels, tasks[order], codes[order])

    def tasks_with(self, labels: Sequence[str]) -> np.ndarray:
        wanted = set(labels)
        return self.tasks[np.array([label in wanted for label in self.labels], bool)[self.codes]]

    def given(self) -> list[str]:
        return [label for label in self.labels if label != NO_LABEL]

    def on(self, task: int) -> list[str]:
        start, stop = np.searchsorted(self.tasks, [task, task + 1])
        return [self.labels[code] for code in sorted(self.codes[start:stop]) if self.labels[code] != NO_LABEL]


@dataclass(frozen=True)
class Labels:
    """Every task has one name, one site and at least one category. NO_LABEL stands for none."""

    keys: np.ndarray
    task_ids: np.ndarray
    is_python: np.ndarray
    taggings: dict[str, Tagging] = field(repr=False)

    def name(self, task: int) -> str:
        names = self.taggings["task"]
        return names.labels[names.codes[task]]

    @property
    def name_order(self) -> np.ndarray:
        return self.taggings["task"].codes

    def tagging(self, dimension: str) -> Tagging:
        return self._evals if dimension == "eval" else self.taggings[dimension]

    @cached_property
    def _evals(self) -> Tagging:
        names = self.taggings["task"]
        if not self.is_python.any():
            return names
        kinds = np.where(self.is_python, "python", "").tolist()
        return Tagging.of(names.tasks, [eval_name(self.name(task), kind) for task, kind in enumerate(kinds)])


def natural(name: str) -> tuple[str, int, str]:
    """Sorts task-2 before task-10."""
    return name.rstrip("0123456789"), len(name), name


def stamp_of(run: Run) -> Hashable:
    """Changes when a label is edited, or when re-scoring moves the run to other versions."""
    suites = Suite.objects.filter(pk=run.suite_id) if run.suite_id else Suite.objects.all()
    edits = suites.aggregate(edits=Sum("revision"))["edits"]
    return cache.identity(run), edits, int(columns_of(run)["version"].sum())


def labels_of(runs: Sequence[Run]) -> Labels:
    stamp = tuple(map(stamp_of, runs))

    def build(_: Labels | None) -> Labels:
        if len(runs) == 1:
            return _unpacked(cache.filed(runs[0], "labels", stamp, lambda: _packed(_read(runs[0]))))
        return _merged([labels_of([run]) for run in runs])

    key = "labels", *map(cache.identity, runs)
    return cache.remembered(key, stamp, build, lambda labels: len(labels.keys) * _BYTES_PER_NAME)


def _read(run: Run) -> Labels:
    columns = columns_of(run)
    keys, first = np.unique(columns["task_key"], return_index=True)
    used = Rollout.objects.filter(run=run).values("version")
    versions = fetch_arrays(
        TaskVersion.objects.filter(id__in=used)
        .order_by("id")
        .values_list("id", "task", "task__name", "site", "kind"),
        {"id": "i8", "task": "i8", "name": "O", "site": "O", "kind": "O"},
    )
    at = np.searchsorted(versions["id"], columns["version"][first]).clip(max=len(versions["id"]) - 1)
    # In the order that they were stored, names are mostly sorted already.
    tasks, task_ids = np.argsort(at), versions["task"][at]
    taggings = {
        "task": Tagging.of(tasks, versions["name"][at[tasks]].tolist()),
        "site": Tagging.of(tasks, [site or NO_LABEL for site in versions["site"][at[tasks]]]),
        "category": _categories(task_ids),
    }
    return Labels(keys, task_ids, versions["kind"][at] == "python", taggings)


def _categories(task_ids: np.ndarray) -> Tagging:
    # A suite's tasks are stored together, so one range reads them faster than a join with the rollouts.
    span = (int(task_ids.min()), int(task_ids.max())) if len(task_ids) else (0, 0)
    links = Task.categories.through.objects.filter(task__id__range=span).order_by("task_id")
    found = fetch_arrays(links.values_list("task", "category"), {"task": "i8", "category": "O"})
    tasks, at = matches(task_ids, found["task"])
    bare = np.flatnonzero(np.bincount(tasks, minlength=len(task_ids)) == 0)
    return Tagging.of(np.concatenate([tasks, bare]), [*found["category"][at], *[NO_LABEL] * len(bare)])


def matches(values: np.ndarray, ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every pair of positions (i, j) where `values[i] == ordered[j]`."""
    # Looking up sorted values is many times quicker, as it walks memory in order.
    distinct, index = np.unique(values, return_inverse=True)
    starts = np.searchsorted(ordered, distinct)[index]
    counts = np.searchsorted(ordered, distinct, "right")[index] - starts
    left = np.repeat(np.arange(len(values)), counts)
    return left, np.arange(len(left)) + np.repeat(starts - (np.cumsum(counts) - counts), counts)


def _merged(parts: Sequence[Labels]) -> Labels:
    """A task that several runs share is labelled as in the first of them."""
    if all(np.array_equal(part.keys, parts[0].keys) for part in parts):
        return parts[0]
    keys, first = np.unique(np.concatenate([part.keys for part in parts]), return_index=True)
    numbers = np.full(sum(len(part.keys) for part in parts), -1)
    numbers[first] = np.arange(len(keys))
    offsets = np.cumsum([0, *(len(part.keys) for part in parts[:-1])])
    taggings = {}
    for dimension in parts[0].taggings:
        each = [part.taggings[dimension] for part in parts]
        tasks = numbers[
            np.concatenate([one.tasks + offset for one, offset in zip(each, offsets, strict=True)])
        ]
        texts = np.concatenate([np.array(one.labels, object)[one.codes] for one in each])
        taggings[dimension] = Tagging.of(tasks[tasks >= 0], texts[tasks >= 0].tolist())
    task_ids = np.concatenate([part.task_ids for part in parts])[first]
    return Labels(keys, task_ids, np.concatenate([part.is_python for part in parts])[first], taggings)


def _packed(labels: Labels) -> Arrays:
    arrays = {"keys": labels.keys, "task_ids": labels.task_ids, "is_python": labels.is_python}
    for name, one in labels.taggings.items():
        arrays |= {name: cache.pack(one.labels), f"{name}.tasks": one.tasks, f"{name}.codes": one.codes}
    return arrays


def _unpacked(arrays: Arrays) -> Labels:
    taggings = {
        name: Tagging(cache.unpack(arrays[name]), arrays[f"{name}.tasks"], arrays[f"{name}.codes"])
        for name in ("task", "site", "category")
    }
    return Labels(arrays["keys"], arrays["task_ids"], arrays["is_python"], taggings)
