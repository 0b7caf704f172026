from typing import Literal

ErrorKind = Literal["provider", "browser", "timeout", "blocked", "agent", "scorer"]


class RolloutError(Exception):
    """Ends one rollout. What it did so far is kept, and its evidence is still scored."""

    def __init__(self, kind: ErrorKind, message: str) -> None:
        super().__init__(message)
        self.kind = kind


class FatalError(RolloutError):
    """Every later rollout would end the same way (a wrong key, an unknown model), so the run stops."""
