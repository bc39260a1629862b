"""Runs each of a reconciler's on-demand watches while some subject's last plan asks for it."""

from collections import defaultdict
from collections.abc import Callable, Collection
from typing import Any

from api.meta import Key
from manager.kube.informers import Informers
from manager.kube.on_demand import OnDemandWatches
from manager.kube.store import Store
from manager.kube.watch import Watch


class Demands(OnDemandWatches):
    def __init__(
        self,
        informers: Informers,
        changed: Callable[[Watch[Any], Any, Any], None],
        plan_again: Callable[[Key], None],
    ) -> None:
        super().__init__(informers, self._plan_subjects_again, changed)
        self._plan_again = plan_again
        self._subjects: dict[Watch[Any], set[Key]] = defaultdict(set)

    def subjects_of(self, watch: Watch[Any]) -> set[Key]:
        return self._subjects[watch]

    def stores(self) -> dict[Watch[Any], Store[Any]]:
        """The caches that are listed, and still follow the API server."""
        return {
            watch: informer.store
            for watch, informer in self.running.items()
            if informer.synced.is_set() and not informer.problem
        }

    def update(self, subject: Key, wanted: Collection[Watch[Any]]) -> None:
        """Replaces what this subject asks for."""
        for watch in self.running.keys() - wanted:
            self._subjects[watch].discard(subject)
        for watch in wanted:
            if watch in self.running and subject not in self._subjects[watch]:
                self._plan_again(subject)  # it may have missed a change since it was planned
            self._subjects[watch].add(subject)
            self.start(watch)
        self.keep_only([watch for watch, subjects in self._subjects.items() if subjects])

    def close(self) -> None:
        super().close()
        self._subjects.clear()

    def _plan_subjects_again(self, watch: Watch[Any]) -> None:
        for subject in self._subjects[watch]:
            self._plan_again(subject)
