"""The least rights under which a controller works, derived from its declaration."""

from collections.abc import Iterator
from typing import Any

from api.kind import CLUSTER_EVENTS_NAMESPACE, EVENT, LEASE
from manager.kube.watch import Watch
from manager.runtime.conditions import has_status
from manager.runtime.declaration import Controller, Reconciler, Right


def rights_of(controller: Controller) -> Iterator[Right]:
    for reconciler in controller.reconcilers:
        yield from _reconciler_rights(reconciler)
    for task in controller.tasks:
        yield from map(_watch_right, task.watches)
        yield from task.rights


def election_rights(namespace: str, name: str) -> list[Right]:
    return [
        Right(LEASE, ("create",), namespace),  # RBAC cannot limit a POST by name
        Right(LEASE, ("get", "list", "watch", "update"), namespace, (name,)),
    ]


def events_right(about: Watch[Any]) -> Right:
    namespace = about.namespace if about.kind.namespaced else CLUSTER_EVENTS_NAMESPACE
    return Right(EVENT, ("create",), namespace)


def _watch_right(watch: Watch[Any]) -> Right:
    names = (watch.name,) if watch.name else ()
    return Right(watch.kind, ("list", "watch"), watch.namespace, names)


def _reconciler_rights(reconciler: Reconciler[Any]) -> Iterator[Right]:
    subject = reconciler.subject
    yield from map(_watch_right, reconciler.watches)
    yield from (_watch_right(read.watch) for read in reconciler.reads if read.on_demand)
    yield events_right(subject)
    if has_status(subject.type):
        yield Right(subject.kind, ("update",), subject.namespace, subresource="status")
    if reconciler.finalizer:
        yield Right(subject.kind, ("patch",), subject.namespace)
    if reconciler.owns:  # OwnerReferencesPermissionEnforcement asks this for blockOwnerDeletion
        yield Right(subject.kind, ("update",), subject.namespace, subresource="finalizers")
    for owned in reconciler.owns:
        watch = owned.watch
        names = owned.names or ((watch.name,) if watch.name else ())
        yield Right(watch.kind, ("get", "create", "patch", "delete"), watch.namespace, names)
