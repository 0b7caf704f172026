"""How a command agent is started: the `params` of its model."""

import os
import re
from fnmatch import fnmatchcase
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, StringConstraints, field_validator

# What programs need to find their tools and caches. No key is among them.
INHERITED = (
    *("PATH", "HOME", "USER", "LOGNAME", "SHELL", "LANG", "LC_*", "TZ", "TMPDIR", "XDG_*_HOME"),
    *("VIRTUAL_ENV", "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "PLAYWRIGHT_BROWSERS_PATH"),
)
_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD", re.IGNORECASE)
_SHORTEST_SECRET = 8


class CommandSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    server: bool = False
    """One process answers task after task."""
    env: list[Annotated[str, StringConstraints(pattern=r"^[A-Za-z_]\w*\*?$")]] = []
    """The names of further variables to pass on. `NAME_*` passes all that begin so."""
    constants: dict[str, str] = {}
    """Variables with a fixed value. They are stored, so they are no place for a key."""
    cwd: str | None = None

    @field_validator("env", mode="before")
    @classmethod
    def _split_names(cls, names: Any) -> Any:
        return names.replace(",", " ").split() if isinstance(names, str) else names

    def environment(self) -> dict[str, str]:
        patterns = (*INHERITED, *self.env)
        passed = {name: value for name, value in os.environ.items() if _matches(name, patterns)}
        # A Python agent would otherwise hold its replies in a buffer.
        return {**passed, "PYTHONUNBUFFERED": "1", **self.constants}

    def secrets(self) -> list[str]:
        """The values to keep out of transcripts, should the agent print them."""
        return [
            value
            for name, value in self.environment().items()
            if _SECRET_NAME.search(name) and len(value) >= _SHORTEST_SECRET
        ]


def _matches(name: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
