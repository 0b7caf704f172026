"""The other rollouts of a task, which a replay links to."""

from django.db.models import QuerySet

from runs.models import Rollout

MOST_SIBLINGS = 60


def siblings(rollout: Rollout) -> list[Rollout]:
    """Every model's trials of this task in this run."""
    return list(_same_task(rollout).select_related("entry").order_by("entry_id", "trial")[:MOST_SIBLINGS])


def opposite(rollout: Rollout) -> int | None:
    """A pass to set beside a failure, or a failure beside a pass: the same model's if it has one."""
    if rollout.state != Rollout.State.FINISHED:
        return None
    unlike = {"state": Rollout.State.FINISHED, "passed": not rollout.passed}
    in_run = _same_task(rollout).filter(**unlike)
    anywhere = Rollout.objects.filter(version=rollout.version_id, **unlike)
    for candidates in (in_run.filter(entry=rollout.entry_id), in_run, anywhere):
        if found := candidates.order_by("-pk").values_list("pk", flat=True).first():
            return found
    return None


def _same_task(rollout: Rollout) -> QuerySet[Rollout]:
    # By entry and not by run, so that the unique index on (entry, version, trial) serves it.
    return Rollout.objects.filter(entry__in=rollout.run.entries.values("pk"), version=rollout.version_id)
