"""Fits an install to the cluster that it is for."""

from collections.abc import AsyncIterator
from dataclasses import replace

import click

from api.kind import NAMESPACE
from controllers.agent.settings import FailsafeSettings
from manager.flags import options_of
from manager.kube.client import Client
from manager.kube.version import require_version
from manager.kube.watch import Watch
from netsteward.install.bundle import Install, resources
from netsteward.install.workload import NAME, labels_with
from netsteward.tools.dns.takeover.missing_settings import missing_settings
from netsteward.tools.shared import output
from netsteward.tools.shared.arguments import arguments_of
from netsteward.tools.shared.cluster import read_all
from netsteward.tools.shared.installed import find_agent
from netsteward.tools.shared.kube_dns import dns_deployments, read_kube_dns
from netsteward.tools.shared.objects import DISRUPTION_BUDGET, DisruptionBudget
from netsteward.tools.shared.ownership import CRD, OUR_GROUP, of_others


async def fitted(client: Client, install: Install) -> Install:
    await require_version(client, "agent" if install.with_agent else "run")
    serves = any(it.metadata.name == NAME for it in await dns_deployments(client))
    if install.kube_dns:
        install = replace(install, service=(await read_kube_dns(client))[1])
        if not serves and (missing := [each async for each in missing_settings(client, install)]):
            output.fail(
                "the pods would get queries at once, but lack these settings of the Corefile: "
                f"{', '.join(missing)}. Carry them over with `netsteward dns import`"
            )
    elif serves:
        output.fail(
            "netsteward serves kube-dns, and these manifests would take its rights away: "
            "add --kube-dns, or first go back to CoreDNS"
        )
    if install.with_agent:
        kept = await _failsafes_in_use(client, install.agent_arguments)
        install = replace(install, agent_arguments=(*kept, *install.agent_arguments))
    taken = {each async for each in _taken(client, install)}
    for kind, name in sorted(taken):
        output.line(f"Leaving out {kind} {name}: the cluster has another's", err=True)
    return replace(install, left_out=frozenset(taken))


async def _taken(client: Client, install: Install) -> AsyncIterator[tuple[str, str]]:
    """Yields the kind and name of each object that would overwrite another's, or clash with it."""
    kinds = (crd.kind for crd in resources(install.flags))
    shared = {kind.resource for kind in kinds if kind.group != OUR_GROUP}
    for name in shared & await of_others(client, CRD):
        yield CRD.name, name
    if await of_others(client, NAMESPACE, install.namespace):  # our level would lock its pods out
        yield NAMESPACE.name, install.namespace
    labels = labels_with(install.service.selector if install.kube_dns else {})
    budgets = Watch(DISRUPTION_BUDGET, DisruptionBudget, install.pod_namespace)
    for budget in await read_all(client, budgets):
        if budget.metadata.name != NAME and budget.covers(labels):  # two would block every drain
            yield DISRUPTION_BUDGET.name, NAME


async def _failsafes_in_use(client: Client, given: tuple[str, ...]) -> list[str]:
    """Returns those of the running agents' failsafe flags that are not given anew."""
    daemon_set = (await find_agent(client, {})).workload
    running = _as_typed((daemon_set and arguments_of(daemon_set, "agent")) or [])
    anew = _as_typed(list(given))
    kept = [f"{flag}={value}" for flag, value in running.items() if flag not in anew]
    for argument in kept:
        output.line(f"Keeping --agent-arg={argument}, which the agents run with", err=True)
    return kept


def _as_typed(arguments: list[str]) -> dict[str, str]:
    """Picks the failsafe flags among these arguments, with their text."""
    flags = [option.opts[0] for option in options_of(FailsafeSettings)]
    reader = click.Command("agent", params=[click.Option([flag]) for flag in flags])
    found = reader.make_context(
        "agent", arguments, ignore_unknown_options=True, allow_extra_args=True
    ).params
    typed = {option.opts[0]: found[str(option.name)] for option in reader.params}
    return {flag: text for flag, text in typed.items() if text is not None}
