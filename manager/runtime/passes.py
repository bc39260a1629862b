"""One pass over one subject: plan, write the children, report."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, Generic

import msgspec
import structlog

from api.meta import Key, show_key
from api.status import InventoryStatus, Status
from manager.kube.errors import Conflict, Forbidden, Invalid
from manager.kube.informer import Informer
from manager.kube.store import View
from manager.kube.watch import Watch
from manager.pacing import paced
from manager.runtime.children import ChildErrors, Children, NameTaken
from manager.runtime.conditions import has_status, inventory_of, next_status
from manager.runtime.declaration import Context, Reconciler, S
from manager.runtime.demands import Demands
from manager.runtime.finalizers import Finalizers
from manager.runtime.plan import Failed, Outcome, Plan, Progressing, Stalled
from manager.runtime.status_writer import StatusWriter

log = structlog.get_logger()

_LONG_BATCH = 50  # writes; a shorter batch ends before anyone could read that it is under way
_QUIET_CONFLICTS = 3  # a cache that is briefly behind is no news


class Passes(Generic[S]):
    def __init__(
        self,
        reconciler: Reconciler[S],
        context: Context,
        informers: Mapping[Watch[Any], Informer[Any]],
        demands: Demands,
    ) -> None:
        self._demands = demands
        self._reconciler = reconciler
        self._context = context
        self._kind = reconciler.subject.kind
        self._subjects: Informer[S] = informers[reconciler.subject]
        self._stores = {watch: informer.store for watch, informer in informers.items()}
        self._owned = {owned.watch: informers[owned.watch] for owned in reconciler.owns}
        self._listed = {owned.watch.kind for owned in reconciler.owns if owned.listed}
        self._children: dict[Key, Children] = {}
        self._writes_status = has_status(reconciler.subject.type)
        self.status = StatusWriter(context.client, self._subjects)
        self.finalizers = Finalizers(reconciler.finalizer, self._subjects, context.client)

    def view(self) -> View:
        stores, results = self._stores | self._demands.stores(), self._reconciler.results
        return View(stores, datetime.now(UTC), results.latest if results else None)

    async def run(self, key: Key, failures: int) -> Plan | None:
        """The plan with its true outcome, or None where there was nothing to plan."""
        subject = self._subjects.store.get(key)
        if subject is None:
            self._children.pop(key, None)
            self.status.forget(key)
            return None
        children = self._children_of(subject)
        plan = await self._plan(subject, children)
        if plan is None:
            return None
        try:
            await self._converge(subject, children, plan)
        except ChildErrors as failed:
            plan = replace(plan, outcome=_outcome_of(failed))
            if plan.outcome.reason == "Conflict" and failures < _QUIET_CONFLICTS:
                return plan
        self._record(subject, plan)
        await self._report(subject, children, plan)
        return plan

    def _children_of(self, subject: S) -> Children:
        meta = subject.metadata
        children = self._children.get(meta.key)
        if children is None or children.reference.uid != meta.uid:
            children = Children(self._context.client, self._owned, self._kind, meta)
            self._children[meta.key] = children
        return children

    async def _plan(self, subject: S, children: Children) -> Plan | None:
        meta, finalizer = subject.metadata, self._reconciler.finalizer
        if meta.deletion_timestamp and not self._is_held(subject):
            return self._plan_deletion(subject, children) if finalizer in meta.finalizers else None
        if finalizer and finalizer not in meta.finalizers:
            return None
        try:
            planned = self._reconciler.plan(subject, self.view())
            return planned if isinstance(planned, Plan) else await paced(planned)
        except Exception as error:
            log.exception("planning failed", kind=self._kind.name, name=show_key(meta.key))
            return Plan(Failed("InternalError", f"please report this bug: {error!r}"))

    def _is_held(self, subject: S) -> bool:
        in_use = self._reconciler.in_use
        return in_use is not None and in_use(subject, self.view())

    def _plan_deletion(self, subject: S, children: Children) -> Plan | None:
        # With `--cascade=orphan` the garbage collector unlinks the children, and they stay.
        if "orphan" in subject.metadata.finalizers or next(children.existing(), None) is None:
            self.finalizers.release(subject.metadata)
            return None
        return Plan(Progressing("Deleting", "waiting for its children to be deleted"), stages=())

    async def _converge(self, subject: S, children: Children, plan: Plan) -> None:
        async def announce(writes: int) -> None:
            if writes >= _LONG_BATCH and not subject.metadata.deletion_timestamp:
                working = Progressing("Progressing", f"writing {writes} objects")
                await self._report(subject, children, replace(plan, outcome=working))

        if plan.stages is None:
            return
        try:
            await children.converge(plan.stages, announce)
        finally:
            if summary := children.take_summary():
                log.info(summary, kind=self._kind.name, name=show_key(subject.metadata.key))
                self._context.events.normal(self._kind, subject.metadata, "Changed", summary)

    def _record(self, subject: S, plan: Plan) -> None:
        meta, events = subject.metadata, self._context.events
        failure = [plan.outcome] if isinstance(plan.outcome, Failed | Stalled) else []
        for problem in (*plan.warnings, *failure):
            if events.warning(self._kind, meta, problem.reason, problem.message):
                log.warning(problem.message, kind=self._kind.name, name=show_key(meta.key))

    async def _report(self, subject: S, children: Children, plan: Plan) -> None:
        def revise(old: Status) -> Status:
            now = datetime.now(UTC)
            new = next_status(
                subject.metadata, old, plan.outcome, now, plan.status, plan.conditions
            )
            if isinstance(new, InventoryStatus):
                found = (
                    (watch.kind, item.metadata.key)
                    for watch, item in children.existing()
                    if watch.kind in self._listed
                )
                return msgspec.structs.replace(new, inventory=inventory_of(found))
            return new

        if self._writes_status and not plan.leave_status:
            await self.status.write(subject.metadata, revise)


def _outcome_of(failed: ChildErrors) -> Outcome:
    for cause, outcome, reason in (
        (Invalid, Stalled, "ChildRejected"),
        (NameTaken, Failed, "NameTaken"),
        (Forbidden, Failed, "Forbidden"),
        (Conflict, Failed, "Conflict"),
    ):
        if all(isinstance(error, cause) for error in failed.errors):
            return outcome(reason, str(failed))
    return Failed("WriteFailed", str(failed))
