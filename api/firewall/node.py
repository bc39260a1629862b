"""NodeFirewall: the rules of one ClusterFirewall on one node, and its agent's report."""

import hashlib
from functools import lru_cache
from typing import Annotated, ClassVar

import msgspec

from api.crd import Column, CustomResource
from api.firewall.pods import PodSelector
from api.firewall.rule import (
    GUARD,
    FirewallRule,
    Mode,
    Pods,
    Priority,
    ordered_rules,
    pod_validations,
)
from api.kind import Kind
from api.meta import Model, Object
from api.schema import Field
from api.sharing import share_text, shared
from api.status import Status

NODE_FIREWALL = Kind(
    "netsteward.dev", "v1alpha1", "NodeFirewall", "nodefirewalls", namespaced=False
)
BYPASSED = "Bypassed"
"""A NodeFirewall has this condition while traffic that a rule is meant to stop passes it by."""
RULES_VERSION = 3
"""Version 2 added sets, protocols, ICMP types, interface prefixes and `log`; 3 names and pods."""


class NodeFirewallSpec(Model):
    """The rules of one ClusterFirewall that select one node."""

    node_name: Annotated[str, Field("The node.", minLength=1, maxLength=253)]
    priority: Priority = 100
    mode: Mode = "Enforce"
    rules: Annotated[tuple[FirewallRule, ...], ordered_rules(spare=1)] = ()  # for the guard
    pods: Pods = None

    validations: ClassVar = pod_validations("rules")

    def __post_init__(self) -> None:
        rules = self.rules[:-1] if self.rules[-1:] == (GUARD,) else self.rules
        self.rules = _shared_list(tuple(map(shared, rules)))

    @property
    def settings(self) -> tuple[int, str, str]:
        """All besides the rules that decides what they do."""
        return self.priority, self.mode, self.pods.set_name if self.pods else ""

    @property
    def selectors(self) -> dict[str, PodSelector]:
        """The selectors of pods, of the firewall and of its rules, by the names of their sets."""
        found = filter(None, (self.pods, *(rule.pods for rule in self.rules)))
        return {each.set_name: each for each in found}

    @property
    def needs_version_3(self) -> bool:
        return bool(self.pods) or any(rule.destination_names for rule in self.rules)

    def digest(self) -> str:
        """Names the rules by their content. Every release must arrive at the same name."""
        parts = self.priority, self.mode, self.rules, *filter(None, [self.pods])
        return hashlib.sha256(msgspec.json.encode(parts, order="sorted")).hexdigest()[:16]


@lru_cache(maxsize=4)
def _shared_list(rules: tuple[FirewallRule, ...]) -> tuple[FirewallRule, ...]:
    """The first equal value seen, so that a cache holds the rules of 5,000 nodes once."""
    return rules


class AgentPod(Model):
    """The pod that an agent runs in."""

    namespace: Annotated[str, Field("Its namespace.", maxLength=63)]
    name: Annotated[str, Field("Its name.", maxLength=253)]
    uid: Annotated[str, Field("Its UID.", maxLength=64)] = ""


class Reporter(Model, weakref=True, gc=True):
    """The agent that wrote this status. The status counts only while these facts still hold."""

    boot_id: Annotated[
        str, Field("The kernel's boot id. A reboot changes it, and empties nftables.", maxLength=64)
    ] = msgspec.field(default="", name="bootID")
    pod: Annotated[AgentPod | None, Field("Absent if the agent runs outside a pod.")] = None
    rules_version: Annotated[
        int, Field("The newest version of the rule format that the agent understands.")
    ] = 1

    def __hash__(self) -> int:
        return hash((self.boot_id, self.pod and self.pod.name))


class NodeFirewallStatus(Status):
    """What the node's agent last observed. Ready means that this generation is in the kernel."""

    overridden_rules: Annotated[
        tuple[str, ...], Field("Deny and Reject rules that match traffic which a failsafe passes.")
    ] = ()
    agent: Reporter | None = None
    rules_digest: Annotated[
        str, Field("A digest of the priority, mode and rules that are in the kernel.", maxLength=64)
    ] = ""


class NodeFirewall(Object):
    """One node's share of a ClusterFirewall. Edit that one: changes made here are undone."""

    spec: NodeFirewallSpec
    status: NodeFirewallStatus = msgspec.field(default_factory=NodeFirewallStatus)

    def __post_init__(self) -> None:
        share_text(*self.metadata.owner_references, self.status, *self.status.conditions)
        if self.status.agent:  # the same in each firewall of a node
            self.status.agent = shared(self.status.agent)


NODE_FIREWALL_CRD = CustomResource(
    NODE_FIREWALL,
    NodeFirewall,
    short_names=("nfw",),
    columns=(Column("Node", ".spec.nodeName"),),
    selectable_fields=(".spec.nodeName",),
)
