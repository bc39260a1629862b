"""Roles and bindings, from the rights that the controllers declare."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from api.crd import CustomResource
from api.meta import Json
from manager.runtime.declaration import Right
from manager.runtime.rights import election_rights, rights_of
from netsteward.process.controllers import build_controllers
from netsteward.process.roles import RunSettings

_GROUP = "rbac.authorization.k8s.io"
_VERSION = f"{_GROUP}/v1"
_READ = "get", "list", "watch"
_WRITE = "create", "update", "patch", "delete", "deletecollection"


def manager_rbac(flags: RunSettings, account: str, namespace: str) -> Iterator[Json]:
    """All that a manager with these flags needs: a role per controller, and one for the Lease."""
    controllers = build_controllers(flags)
    for controller in controllers:
        yield from grant(f"{account}-{controller.name}", rights_of(controller), account, namespace)
    if flags.leader_elect and any(controller.needs_lease for controller in controllers):
        yield from grant(f"{account}-election", election_rights(*flags.lease), account, namespace)


def team_roles(crd: CustomResource) -> Iterator[Json]:
    """ClusterRoles for the users of a namespace. None lets them write a status."""
    kind = crd.kind

    def role(suffix: str, verbs: tuple[str, ...], part_of: str | None) -> Json:
        labels = {f"{_GROUP}/aggregate-to-{part_of}": "true"} if part_of else {}
        return {
            "apiVersion": _VERSION,
            "kind": "ClusterRole",
            "metadata": {"name": f"netsteward-{kind.name.lower()}-{suffix}", "labels": labels},
            "rules": _rules([Right(kind, verbs)]),
        }

    if not kind.namespaced:
        return
    yield role("viewer", _READ, "view")
    if crd.written_by != "cluster admins":
        yield role("editor", _READ + _WRITE, "edit" if crd.written_by == "every team" else None)


def grant(role: str, rights: Iterable[Right], account: str, namespace: str) -> Iterator[Json]:
    """A Role in each namespace that the rights name, a ClusterRole for the rest, and bindings."""
    by_scope: dict[str, list[Right]] = defaultdict(list)
    for right in rights:
        by_scope[right.namespace].append(right)
    for scope, scoped in sorted(by_scope.items()):
        kind = "Role" if scope else "ClusterRole"
        metadata = {"name": role, "namespace": scope} if scope else {"name": role}
        yield {"apiVersion": _VERSION, "kind": kind, "metadata": metadata, "rules": _rules(scoped)}
        yield {
            "apiVersion": _VERSION,
            "kind": f"{kind}Binding",
            "metadata": metadata,
            "roleRef": {"apiGroup": _GROUP, "kind": kind, "name": role},
            "subjects": [{"kind": "ServiceAccount", "name": account, "namespace": namespace}],
        }


def _rules(rights: Iterable[Right]) -> list[Json]:
    verbs: dict[tuple[str, str, tuple[str, ...]], set[str]] = defaultdict(set)
    for right in rights:
        resource = "/".join(filter(None, (right.kind.plural, right.subresource)))
        verbs[right.kind.group, resource, right.names].update(right.verbs)
    return [
        {"apiGroups": [group], "resources": [resource]}
        | ({"resourceNames": list(names)} if names else {})
        | {"verbs": sorted(allowed)}
        for (group, resource, names), allowed in sorted(verbs.items())
    ]
