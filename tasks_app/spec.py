"""A task as plain data: what readers produce, the library stores and rollouts receive."""

import hashlib
import json
from dataclasses import dataclass, field
from typing import Any

from tasks_app.errors import BadInput, describe
from verifiers import registry

KINDS = {
    "prompt": "Prompt and answer",
    "cart": "Cart building",
    "browse": "Browse and answer",
    "primitive": "Browser primitive",
    "python": "Python eval",
    "miniwob": "MiniWoB++ page",
    "imported": "Imported result",
}
NAME_LENGTH = 200


@dataclass(frozen=True)
class TaskSpec:
    name: str
    kind: str
    prompt: str
    verifier: dict[str, Any]
    """`{"type": …}` and that verifier's fields. Empty where another tool did the scoring."""
    info: dict[str, Any] = field(default_factory=dict)
    """What the kind needs. A cart task has `site`, `task_id`, `start_url`, `location`, `verifier_path`."""
    solution: list[dict[str, Any]] = field(default_factory=list)
    """Steps for `baseline/reference`: `{"tool": …, "arguments": {…}}`, or `{"answer": …}` to finish."""
    categories: tuple[str, ...] = ()
    version_id: int | None = None
    """Set once it is stored."""

    def digest(self, copy: int = 0) -> str:
        """Identify the content. The name and categories are labels, and no part of it.

        `copy` tells apart tasks of one suite whose content is the same.
        """
        content = [self.kind, self.prompt, self.verifier, self.info, self.solution, copy]
        return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()

    def validate(self) -> None:
        if not 0 < len(self.name) <= NAME_LENGTH:
            raise BadInput(f"A task's name needs 1 to {NAME_LENGTH} characters: {self.name[:40]!r}.")
        if any(len(category) > NAME_LENGTH for category in self.categories):
            raise BadInput(f"Task {self.name}: a category's name is over {NAME_LENGTH} characters.")
        if self.kind not in KINDS:
            raise BadInput(f"Task {self.name}: {self.kind!r} is not one of {', '.join(KINDS)}.")
        if self.kind == "imported":
            return
        try:
            registry.load(self.verifier)
        except ValueError as error:
            raise BadInput(f"Task {self.name}: {describe(error)}") from None
