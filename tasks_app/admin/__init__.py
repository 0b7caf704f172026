"""The admin for what is asked. `runs.admin` registers the tasks, since their editor needs rollouts."""

from tasks_app.admin import labels, log

__all__ = ["labels", "log"]
