"""What the dns controller runs beside its server, once for each source of names or of rules."""

import asyncio
import contextlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar

from manager.kube.informer import NOT_LISTED, Informer
from manager.kube.watch import T, Watch
from manager.runtime.declaration import Context


class Part(ABC):
    """Follows some objects, and keeps the running server in line with them."""

    name: ClassVar[str]
    restarts_alone: ClassVar = True
    """Whether `run` can be started again after a failure. If not, the whole server is."""
    needs_rights: ClassVar = False
    """Whether a missing right to an optional watch is a problem, since a user asked for it."""

    def __init__(self) -> None:
        self.ready = asyncio.Event()
        """Set, for good, once the part no longer keeps the replica from being ready."""
        self._informers: list[Informer[Any]] = []

    @abstractmethod
    async def run(self, context: Context) -> None: ...

    def problem(self) -> str | None:
        """Says what is wrong. A watch that fails comes before one that is only slow."""
        forbidden = next((each.watch for each in self._informers if each.is_forbidden), None)
        if forbidden and self.needs_rights:
            return f"may not list and watch {forbidden}: apply the RBAC of `netsteward manifests`"
        informers = sorted(self._informers, key=lambda each: each.problem == NOT_LISTED)
        return next((f"{each.watch}: {each.problem}" for each in informers if each.problem), None)

    @contextlib.contextmanager
    def _watching(self, context: Context, watch: Watch[T]) -> Iterator[Informer[T]]:
        """Runs a watch, whose problems are meanwhile this part's."""
        with context.informers.use(watch) as informer:
            self._informers.append(informer)
            try:
                yield informer
            finally:
                self._informers.remove(informer)
