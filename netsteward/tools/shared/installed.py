"""Finds netsteward in a cluster, and the flags that it runs with."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

import click

from api.kind import DAEMON_SET, LEASE, Kind
from api.meta import Json, show_key
from controllers.agent.settings import AgentSettings
from controllers.dnsconfig.controller import due
from controllers.dnsconfig.source import InForce, Source
from manager.kube.client import Client
from manager.kube.errors import Forbidden
from manager.kube.watch import Watch
from manager.replicas.registry import ReplicaRegistry
from netsteward.process.roles import AGENT, FORWARD, RUN, RunSettings
from netsteward.tools.shared.arguments import arguments_of
from netsteward.tools.shared.cluster import read_all, read_if_allowed
from netsteward.tools.shared.objects import DEPLOYMENT, Lease, Workload
from netsteward.tools.shared.output import fail
from netsteward.tools.shared.settings import ManagerSearchSettings

F = TypeVar("F", RunSettings, AgentSettings)

OURS = "app.kubernetes.io/name=netsteward"
_LENIENT: Json = {
    "ignore_unknown_options": True,
    "allow_extra_args": True,
    "auto_envvar_prefix": None,  # our environment says nothing of the pods
}


@dataclass(frozen=True)
class Found(Generic[F]):
    workload: Workload | None
    flags: F
    origin: str
    """Where the flags come from, in words."""


async def find_manager(client: Client, given: ManagerSearchSettings) -> Found[RunSettings]:
    """Finds the flags of `run`: this command's, over the Deployment's, over the defaults."""
    namespace = given.manager_namespace or ""
    workload, origin = await _find(client, DEPLOYMENT, "run", namespace)
    if workload:
        namespace = workload.metadata.namespace
    elif not namespace:  # a manager outside the cluster, such as the demo's
        namespace = await _lease_namespace(client, replace(RUN.parse([]), **given.overrides))
    theirs = (workload and arguments_of(workload, "run")) or []
    arguments = [f"--leader-elect-resource-namespace={namespace}", *theirs]
    flags = {**_parse(RUN.parser, arguments, origin), **given.overrides}
    return Found(workload, RUN.settings(**flags), origin)


async def find_agent(client: Client, overrides: Mapping[str, Any]) -> Found[AgentSettings]:
    """Finds the flags of `agent`: the overrides, over the DaemonSet's, over the defaults."""
    workload, origin = await _find(client, DAEMON_SET, "agent", "")
    theirs = (workload and arguments_of(workload, "agent")) or []
    arguments = [*theirs, "--node-name=any"]  # the pod's comes from a variable
    flags = {**_parse(AGENT.parser, arguments, origin), **overrides}
    return Found(workload, AGENT.settings(**flags), origin)


async def dns_config(client: Client, flags: RunSettings) -> InForce:
    """What a replica with these flags would put in force if it started now."""
    return await due(client, Source.of(flags))


def role_flags(role: str, arguments: list[str]) -> Json:
    """Parses a pod's arguments as far as possible: some are known only inside it."""
    command = {"run": RUN.parser, "agent": AGENT.parser, "forward": FORWARD.parser}[role]
    return command.make_context(role, arguments, resilient_parsing=True, **_LENIENT).params


def _parse(command: click.Command, arguments: list[str], origin: str) -> Json:
    """Parses arguments, passing over flags that only another version of netsteward knows."""
    try:
        return command.make_context(command.name, arguments, **_LENIENT).params
    except click.UsageError as error:
        fail(f"cannot read the flags of {origin}: {error.format_message()}")


async def _find(
    client: Client, kind: Kind, role: str, namespace: str
) -> tuple[Workload | None, str]:
    try:
        labelled = await read_all(client, Watch(kind, Workload, namespace, labels=OURS))
    except Forbidden:
        return None, f"the defaults: you may not list {kind.plural}"
    found = [each for each in labelled if arguments_of(each, role) is not None]
    if not found:
        return None, f"the defaults: no {kind.name} of netsteward was found"
    if len({each.metadata.namespace for each in found}) > 1 and role == "run":
        names = ", ".join(show_key(each.metadata.key) for each in found)
        fail(f"there are several managers ({names}): choose one with --manager-namespace")
    return found[0], f"{kind.name} {show_key(found[0].metadata.key)}"


async def _lease_namespace(client: Client, flags: RunSettings) -> str:
    """Finds a manager by its Lease: the leader's, or without an election the replicas'."""
    leases: list[Lease] = []
    for name in (flags.leader_elect_resource_name, ReplicaRegistry.of(flags).key[1]):
        leases = leases or await read_if_allowed(client, Watch(LEASE, Lease, name=name))
    newest = max(leases, key=lambda lease: lease.spec.renew_time or "", default=None)
    return newest.metadata.namespace if newest else flags.leader_elect_resource_namespace
