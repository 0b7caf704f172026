"""What a worker's rollouts share: model clients, the browser, the bundled sites."""

import logging
from collections.abc import Callable, Hashable
from typing import Any, Protocol, TypeVar

from runs.agents.protocol import Model, ModelSpec
from runs.agents.registry import open_model

log = logging.getLogger(__name__)


class Closable(Protocol):
    async def aclose(self) -> None: ...


T = TypeVar("T", bound=Closable)


class Resources:
    def __init__(self) -> None:
        self._open: dict[Hashable, Any] = {}

    def shared(self, key: Hashable, create: Callable[[], T]) -> T:
        """The worker's one resource under `key`. `create` must be quick: start things on first use."""
        if key not in self._open:
            self._open[key] = create()
        return self._open[key]

    def model(self, spec: ModelSpec) -> Model:
        return self.shared(repr(spec), lambda: open_model(spec))

    async def aclose(self) -> None:
        """Close everything, newest first. The next rollout opens what it needs again."""
        while self._open:
            _, resource = self._open.popitem()
            try:
                await resource.aclose()
            except Exception:
                log.exception("Could not close %s", type(resource).__name__)
