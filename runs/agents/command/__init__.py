"""Agents that are local programs, and speak lines of JSON on stdin and stdout."""

from runs.agents.command.model import CommandModel

__all__ = ["CommandModel"]
