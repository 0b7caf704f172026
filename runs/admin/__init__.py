"""The admin for tasks and saved models."""

from runs.admin import saved_models, tasks

__all__ = ["saved_models", "tasks"]
