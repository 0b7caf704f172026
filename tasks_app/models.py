from django.conf import settings
from django.db import models

from tasks_app.spec import KINDS, NAME_LENGTH, TaskSpec


class Suite(models.Model):
    name = models.CharField(max_length=NAME_LENGTH, unique=True)
    description = models.TextField(blank=True)
    trials = models.PositiveSmallIntegerField("default trials", default=5)
    revision = models.BigIntegerField(default=0, help_text="Raised when a task's name or categories change.")

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class Category(models.Model):
    name = models.CharField(max_length=NAME_LENGTH, primary_key=True)

    class Meta:
        ordering = ["name"]
        verbose_name_plural = "categories"

    def __str__(self) -> str:
        return self.name


class Task(models.Model):
    """A name in a suite. What it asks is in its versions. It is archived, never deleted."""

    suite = models.ForeignKey(Suite, models.PROTECT, related_name="tasks")
    name = models.CharField(max_length=NAME_LENGTH, db_index=True)
    categories = models.ManyToManyField(Category, blank=True, related_name="tasks")
    # Null only between the insert of a task and that of its first version.
    current = models.ForeignKey("TaskVersion", models.PROTECT, null=True, related_name="+")
    archived = models.BooleanField(default=False)
    edited = models.BooleanField(default=False, help_text="A person changed it, so upgrades leave it alone.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["suite", "name"], name="one_task_per_name")]

    def __str__(self) -> str:
        return self.name


class TaskVersion(models.Model):
    """Immutable. Rollouts of versions with the same digest can be compared."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="versions")
    digest = models.CharField(max_length=64, db_index=True)
    kind = models.CharField(max_length=20, choices=list(KINDS.items()))
    site = models.CharField(max_length=255, blank=True)
    prompt = models.TextField()
    verifier = models.JSONField()
    info = models.JSONField(default=dict)
    solution = models.JSONField(default=list)
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.digest[:8]

    def spec(self, categories: tuple[str, ...] = ()) -> TaskSpec:
        content = self.kind, self.prompt, self.verifier, self.info, self.solution
        return TaskSpec(self.task.name, *content, categories=categories, version_id=self.pk)


def task_key(digest: str) -> int:
    """The start of a digest as an integer, so that pairing rollouts needs no join."""
    return int(digest[:15], 16)


class RegisteredCode(models.Model):
    """Python that tasks may name. Only the command line adds to this table."""

    class Use(models.TextChoices):
        VERIFIER = "verifier"
        EVAL = "eval"

    use = models.CharField(max_length=20, choices=Use.choices)
    name = models.CharField(max_length=500)
    path = models.TextField(help_text="The file, and `:function` for a verifier.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["use", "name"], name="one_code_per_name")]

    def __str__(self) -> str:
        return self.name
