"""What stays in a cluster after a controller or the agent is switched off, or after an uninstall.

Helm, Flux and Argo CD remove the pods and their rights at once. Nothing is then left to take
finalizers off, or rules out of a kernel.
"""

import re
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Sequence
from dataclasses import dataclass, replace

import msgspec

from api.firewall.node import NODE_FIREWALL, NodeFirewall
from api.kind import DAEMON_SET, NAMESPACE, Kind
from api.meta import Json, Model, Object, ObjectMeta, show_key
from api.status import READY
from api.wording import some
from controllers.firewall.watches import NODE_FIREWALLS
from manager.kube.client import Client
from manager.kube.diff import FIELD_MANAGER
from manager.kube.watch import Watch
from manager.runtime.declaration import Controller
from netsteward.install.admission import dns_guard
from netsteward.install.bundle import Install, resources
from netsteward.install.workload import NAME
from netsteward.process.controllers import CONTROLLER_NAMES, build_controllers
from netsteward.process.roles import RunSettings
from netsteward.tools.shared.arguments import arguments_of
from netsteward.tools.shared.cluster import read_all
from netsteward.tools.shared.installed import OURS, role_flags
from netsteward.tools.shared.objects import DEPLOYMENT, Workload
from netsteward.tools.shared.output import count
from netsteward.tools.shared.ownership import CRD, OUR_GROUP, is_shared

AGENT = "agent"
FINALIZERS = "netsteward.dev/"


class _Writer(Model):
    manager: str = ""
    subresource: str = ""
    time: str = ""


class _Metadata(ObjectMeta):
    managed_fields: tuple[_Writer, ...] = ()


class _Object(Model):
    metadata: _Metadata


@dataclass(frozen=True)
class Remains:
    """What one controller, or the agent, has left."""

    part: str
    message: str
    objects: Sequence[tuple[Kind, ObjectMeta]]
    held: Sequence[tuple[Kind, ObjectMeta]] = ()
    """Another operator's resources, which stay and only lose our finalizers."""


async def running_parts(client: Client, flags: RunSettings, has_leader: bool) -> set[str]:
    """Names the running controllers, and `agent`. A manager outside the cluster has `flags`."""
    running: set[str] = set()
    for each in await read_all(client, Watch(DEPLOYMENT, Workload, labels=OURS)):
        if (arguments := arguments_of(each, "run")) is not None:
            running.update(role_flags("run", arguments)["controllers"] or CONTROLLER_NAMES)
    if not running and has_leader:
        running.update(flags.controllers)
    for each in await read_all(client, Watch(DAEMON_SET, Workload, labels=OURS)):
        if arguments_of(each, AGENT) is not None:
            running.add(AGENT)
    return running


async def remains(client: Client, flags: RunSettings, running: set[str]) -> AsyncIterator[Remains]:
    """Yields what stopped parts have left: first the rules, which only NodeFirewalls record."""
    if AGENT not in running and (rules := await _rules(client, "firewall" in running)):
        yield rules
    stopped = tuple(name for name in CONTROLLER_NAMES if name not in running)
    for controller in build_controllers(replace(flags, controllers=stopped)):
        # `dns` brings `dnsconfig`, which can run without it.
        if controller.name in stopped and (left := await _of_controller(client, controller)):
            yield left


async def _rules(client: Client, managed: bool) -> Remains | None:
    def in_kernel(firewall: NodeFirewall) -> bool:
        agent = firewall.status.agent
        # An agent outside a pod needs no DaemonSet.
        gone = not managed or bool(agent and agent.pod)
        return gone and firewall.status.condition(READY) is not None

    firewalls = await read_all(client, NODE_FIREWALLS)
    if not (loaded := list(filter(in_kernel, firewalls))):
        return None
    nodes = sorted({each.spec.node_name for each in loaded})
    message = f"no agent runs, but rules stay in the kernel of {_listed('node', nodes)}"
    return Remains(AGENT, message, [(NODE_FIREWALL, each.metadata) for each in loaded])


async def rest_of_install(
    client: Client, flags: RunSettings, known: list[Remains]
) -> Remains | None:
    """Finds all else that an install has made, but for Namespaces, which may hold anything."""
    spared = set()
    for kind in (crd.kind for crd in resources(replace(flags, controllers=CONTROLLER_NAMES))):
        stored = await _metadata_of(client, kind)
        if not all(_is_ours(kind, each) for each in stored) or await is_shared(client, kind):
            spared.add((CRD.name, kind.resource))
    server = msgspec.json.decode(await client.request("GET", "/version"))
    with_guard = int(server["minor"].rstrip("+")) >= dns_guard.REMOVABLE_FROM
    whole = Install(kube_dns=with_guard, with_agent=True, left_out=frozenset(spared)).objects()
    found = await _installed(client, (each for each in whole if each["kind"] != NAMESPACE.name))
    listed = {(kind, each.key) for left in known for kind, each in left.objects}
    found = [(kind, each) for kind, each in found if (kind, each.key) not in listed]
    return Remains("install", _summary(found), found) if found else None


async def _of_controller(client: Client, controller: Controller) -> Remains | None:
    objects: list[tuple[Kind, ObjectMeta]] = []
    held: list[tuple[Kind, ObjectMeta]] = []
    for kind in (crd.kind for crd in controller.crds):
        stored = await _metadata_of(client, kind)
        if stored and await is_shared(client, kind):
            held += [(kind, each) for each in stored if _is_held(each)]
        else:
            objects += [(kind, each) for each in stored if _is_ours(kind, each)]
    alone = Install(run_arguments=(f"--controllers={controller.name}",))
    roles = [it for it in alone.rbac() if it["metadata"]["name"] == f"{NAME}-{controller.name}"]
    # `kubectl apply` prunes nothing.
    objects += await _installed(client, [*roles, *alone.team_roles(), *alone.policies()])
    if not objects and not held:
        return None
    parts = [_summary(objects), f"its finalizers on {_summary(held)}" if held else ""]
    message = f"the controller does not run, but these stay: {'; '.join(filter(None, parts))}"
    if stuck := sum(each.deletion_timestamp is not None for _, each in (*objects, *held)):
        message += f". {stuck} of them cannot finish being deleted"
    return Remains(controller.name, message, objects, held)


async def _metadata_of(client: Client, kind: Kind) -> list[_Metadata]:
    return [each.metadata for each in await read_all(client, Watch(kind, _Object))]


async def _installed(client: Client, wanted: Iterable[Json]) -> list[tuple[Kind, ObjectMeta]]:
    """Finds the objects with our label and these kinds and names, in any namespace."""
    names: dict[Kind, set[str]] = defaultdict(set)
    for each in wanted:
        names[_kind_of(each)].add(each["metadata"]["name"])
    found = []
    for kind, own in names.items():
        labelled = await read_all(client, Watch(kind, Object, labels=OURS, metadata_only=True))
        found += [(kind, each.metadata) for each in labelled if each.metadata.name in own]
    return found


def _kind_of(body: Json) -> Kind:
    group, _, version = body["apiVersion"].rpartition("/")
    plural = re.sub("y$", "ie", body["kind"].lower()) + "s"
    return Kind(group, version, body["kind"], plural, "namespace" in body["metadata"])


def _summary(objects: Sequence[tuple[Kind, ObjectMeta]]) -> str:
    names: dict[str, list[str]] = defaultdict(list)
    for kind, each in objects:
        names[kind.name].append(show_key(each.key))
    shown = [kind for kind in names if not kind.endswith("Binding")] or list(names)
    return "; ".join(_listed(kind, names[kind]) for kind in shown)


def _is_held(metadata: ObjectMeta) -> bool:
    return any(each.startswith(FINALIZERS) for each in metadata.finalizers)


def _is_ours(kind: Kind, metadata: _Metadata) -> bool:
    """Whether netsteward serves it: other operators serve the kinds of other groups too."""
    writers = [each for each in metadata.managed_fields if each.subresource == "status"]
    last = max(writers, key=lambda each: each.time, default=_Writer())
    return kind.group == OUR_GROUP or _is_held(metadata) or last.manager == FIELD_MANAGER


def _listed(noun: str, names: Sequence[str]) -> str:
    return f"{count(len(names), noun)} ({some(names)})"
