"""Whether all is well: the leader, the replicas, the DNS configuration and each resource."""

import asyncio
from datetime import UTC, datetime

from msgspec.structs import replace

from api.firewall.cluster import ENFORCED
from api.firewall.node import NODE_FIREWALL, NodeFirewall
from api.kind import LEASE, Kind
from api.meta import show_key
from api.status import READY
from controllers.firewall.watches import NODE_FIREWALLS
from manager.kube.client import Client
from manager.kube.errors import NotFound
from manager.kube.listing import snapshot
from manager.kube.version import why_too_old
from manager.kube.watch import Watch
from netsteward.process.controllers import build_controllers
from netsteward.process.roles import RunSettings
from netsteward.tools.firewall.enforcement import UNSEEN, doubts
from netsteward.tools.shared import output
from netsteward.tools.shared.cluster import read_all, read_one
from netsteward.tools.shared.confirmations import Confirmations, confirmations, named
from netsteward.tools.shared.installed import find_manager
from netsteward.tools.shared.objects import CustomObject, Lease, Pod
from netsteward.tools.shared.output import Report
from netsteward.tools.status.leftovers import Leftover, leftovers
from netsteward.tools.status.settings import StatusSettings


class Leader(Report):
    ready: bool
    identity: str
    message: str


class Replica(Report):
    name: str
    node: str
    ready: bool
    leader: bool
    restarts: int
    message: str
    dns_config: str = ""
    """What it has confirmed: `version 12`, `the defaults` or `not confirmed`."""

    def row(self) -> tuple[object, ...]:
        role = "leader" if self.leader else ""
        return self.name, self.node, self.ready, role, self.restarts, self.dns_config, self.message


class Configuration(Report):
    ready: bool
    config_map: str
    version: str
    """That every replica has confirmed. Empty for the defaults, and unless `confirmed`."""
    rejected_version: str
    rejection: str
    confirmed: bool
    message: str
    """Why it is not confirmed."""

    def __str__(self) -> str:
        in_force = f"version {self.version} is" if self.version else "the defaults are"
        state = f"{in_force} in force" if self.confirmed else self.message
        if self.rejection:
            state = f"version {self.rejected_version} is rejected ({self.rejection}); {state}"
        return f"{self.config_map}: {state}"


class Resource(Report):
    kind: str
    namespace: str
    name: str
    ready: str
    reason: str
    message: str


class Overview(Report):
    ready: bool
    flags_from: str
    leader: Leader
    replicas_wanted: int | None
    replicas: list[Replica]
    dns_config: Configuration | None
    resources: list[Resource]
    leftovers: list[Leftover]

    def show(self) -> None:
        ready = sum(replica.ready for replica in self.replicas)
        wanted = self.replicas_wanted
        outside = f"{ready} reporting" if ready else "unknown"
        output.fields(
            [
                ("Ready", str(self.ready)),
                ("Flags", self.flags_from),
                ("Leader", self.leader.message),
                ("Replicas", outside if wanted is None else f"{ready} of {wanted} ready"),
                ("DNS config", str(self.dns_config or "")),
            ]
        )
        if self.replicas:
            output.line()
        output.table(
            ("REPLICA", "NODE", "READY", "ROLE", "RESTARTS", "DNS CONFIG", "MESSAGE"),
            (replica.row() for replica in self.replicas),
        )
        if self.resources:
            output.line()
        output.table(
            ("KIND", "NAME", "READY", "REASON", "MESSAGE"),
            (
                (it.kind, show_key((it.namespace, it.name)), it.ready, it.reason, it.message)
                for it in self.resources
            ),
        )
        for left in self.leftovers:
            output.line()
            output.fields([(f"Left by {left.part}", left.message), ("To clear it", left.command)])


async def overview(client: Client, given: StatusSettings) -> Overview:
    manager = await find_manager(client, given)
    flags, deployment = manager.flags, manager.workload
    controllers = build_controllers(flags)
    if flags.leader_elect and any(controller.needs_lease for controller in controllers):
        leader = await _leader(client, flags)
    else:
        leader = Leader(True, "", "none is elected with these flags")
    pods = await read_all(client, deployment.pods) if deployment else []
    replicas = [_replica(pod, leader) for pod in pods]
    wanted = deployment.spec.replicas if deployment else None
    enough = wanted is None or sum(replica.ready for replica in replicas) >= max(wanted, 1)
    config = None
    if "dnsconfig" in flags.controllers:
        found = await confirmations(client, flags)
        config, replicas = _configuration(flags, found), _with_members(replicas, found)
    resources = [
        resource
        for controller in controllers
        for crd in controller.crds
        for resource in await _resources(client, crd.kind, required=deployment is not None)
    ]
    # A NodeFirewall has no status until an agent reports on it, and agents are optional.
    judged = [it for it in resources if it.kind != NODE_FIREWALL.name or it.ready == "False"]
    left = await leftovers(client, flags, leader.ready)
    ready = (
        leader.ready
        and not left
        and enough
        and (config is None or config.ready)
        and all(resource.ready == "True" for resource in judged)
    )
    shown = resources if given.all else judged
    return Overview(ready, manager.origin, leader, wanted, replicas, config, shown, left)


async def _leader(client: Client, flags: RunSettings) -> Leader:
    watch, key = Watch(LEASE, Lease, *flags.lease), show_key(flags.lease)
    lease = await read_one(client, watch)
    if lease is None:
        return Leader(False, "", f"none: there is no Lease {key}")
    holder, renewed = lease.spec.holder_identity, lease.spec.renew_time
    if not holder or not renewed:
        return Leader(False, "", f"none: nobody holds the Lease {key}")
    age = (datetime.now(UTC) - datetime.fromisoformat(renewed)).total_seconds()
    if abs(age) > lease.spec.lease_duration_seconds:
        # Our clock may be the one that is wrong: only a Lease that stands still is dead.
        await asyncio.sleep(flags.leader_elect_retry_period * 1.5)
        if (later := await read_one(client, watch)) is None or later.spec == lease.spec:
            return Leader(False, "", f"none: {holder} has not renewed the Lease since {renewed}")
    return Leader(True, holder, f"{holder} (Lease {key})")


def _replica(pod: Pod, leader: Leader) -> Replica:
    name, status = pod.metadata.name, pod.status
    ready = any((each.type, each.status) == (READY, "True") for each in status.conditions)
    causes = [
        *(state.reason for each in status.container_statuses for state in each.state.values()),
        *(each.message for each in status.conditions),
        status.phase,
    ]
    if pod.metadata.deletion_timestamp:
        ready, causes = False, ["Terminating"]
    return Replica(
        name,
        pod.spec.node_name,
        ready,
        leader.identity.rpartition("_")[0] == name,
        sum(each.restart_count for each in status.container_statuses),
        "" if ready else next(filter(None, causes), ""),
    )


def _configuration(flags: RunSettings, found: Confirmations) -> Configuration:
    due, awaited = found.due, found.awaited
    return Configuration(
        not due.rejection and not awaited,
        show_key(flags.dns_config_map),
        "" if awaited else due.config.version,
        due.rejected_version,
        due.rejection,
        not awaited,
        f"nothing proves {named(due.config.version)} in force: {awaited}" if awaited else "",
    )


def _with_members(pods: list[Replica], found: Confirmations) -> list[Replica]:
    """Adds what each has confirmed, and the replicas that run outside the Deployment."""
    by_name = {pod.name: pod for pod in pods}
    for member in found.members:
        replica = by_name.get(member.name) or Replica(member.name, "", True, False, 0, "")
        by_name[member.name] = replace(replica, dns_config=found.of(member))
    return list(by_name.values())


async def _resources(client: Client, kind: Kind, *, required: bool) -> list[Resource]:
    try:
        if kind == NODE_FIREWALL:
            return await _node_firewalls(client)
        found = (await snapshot(client, Watch(kind, CustomObject))).all()
    except NotFound:
        advice = "install it with `netsteward manifests --crds | kubectl apply -f -`"
        cause = await why_too_old(client, "run") or advice
        missing = Resource("CustomResourceDefinition", "", kind.resource, "False", "Missing", cause)
        return [missing] if required else []
    return [Resource(kind.name, *each.metadata.key, *_readiness(each)) for each in found]


async def _node_firewalls(client: Client) -> list[Resource]:
    """Lists the NodeFirewalls. A report counts only while its agent and node are known to be up."""
    children = (await snapshot(client, NODE_FIREWALLS)).all()
    unsure = await doubts(client, children)
    rows = []
    for child in children:
        ready, reason, message = _readiness(child)
        if ready == "True" and (doubt := unsure.get(child.metadata.name)):
            ready = "Unknown" if doubt is UNSEEN else "False"
            reason, message = doubt.reason, doubt.message
        rows.append(Resource(NODE_FIREWALL.name, *child.metadata.key, ready, reason, message))
    return rows


def _readiness(resource: CustomObject | NodeFirewall) -> tuple[str, str, str]:
    ready, enforced = resource.status.condition(READY), resource.status.condition(ENFORCED)
    generation = resource.metadata.generation
    if ready is None or ready.observed_generation not in (None, generation):
        return "Unknown", "NotObserved", f"nothing has reported on generation {generation} yet"
    if ready.status == "True" and enforced and enforced.status != "True":
        return ready.status, ready.reason, f"{ready.message}; {enforced.message}"
    return ready.status, ready.reason, ready.message
