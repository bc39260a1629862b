"""From a NodeFirewall to its section of the table. No I/O."""

from dataclasses import dataclass

from api.firewall.faults import rule_faults
from api.firewall.node import NodeFirewall
from controllers.agent.firewalls.received import RawNodeFirewall
from controllers.agent.firewalls.rules import firewall_name, to_firewall
from dataplane.nft.compile import render
from dataplane.nft.compile.render import Section
from dataplane.nft.model.rules import Firewall
from manager.runtime.plan import Stalled


@dataclass(frozen=True)
class Compiled:
    firewall: Firewall
    section: Section
    digest: str


def read(resource: RawNodeFirewall) -> NodeFirewall | Stalled:
    try:
        return resource.decoded()
    except ValueError as error:
        return refusal("Unreadable", f"this agent cannot read it and may be too old: {error}")


def compile_firewall(key: str, resource: NodeFirewall) -> Compiled | Stalled:
    if fault := next(rule_faults(resource.spec.rules, "spec.rules"), None):
        return refusal("InvalidRules", fault)
    firewall = to_firewall(firewall_name(resource), resource.spec)
    return Compiled(firewall, render.section(key, firewall), resource.spec.digest())


def refusal(reason: str, cause: str) -> Stalled:
    return Stalled(reason, f"{cause}; the last good rules stay in place")
