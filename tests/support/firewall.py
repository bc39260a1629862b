"""Nodes and firewalls, as plain objects."""

import msgspec

from api.firewall.node import RULES_VERSION, NodeFirewallSpec
from controllers.agent.firewalls.rules import to_firewall

API_VERSION = "netsteward.dev/v1alpha1"


def node(name, labels=None):
    return {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels or {}}}


def rule(name="block", action="Deny", protocol="TCP", **fields):
    """With its defaults spelled out, as the API server stores it."""
    return {"name": name, "action": action, "direction": "Ingress", "protocol": protocol, **fields}


def cluster_firewall(name, *rules, **spec):
    return {
        "apiVersion": API_VERSION,
        "kind": "ClusterFirewall",
        "metadata": {"name": name},
        "spec": {"clusterRules": list(rules), **spec},
    }


def node_firewall(name, node_name, *rules, **spec):
    return {
        "apiVersion": API_VERSION,
        "kind": "NodeFirewall",
        "metadata": {"name": name},
        "spec": {"nodeName": node_name, "rules": list(rules), **spec},
    }


def firewall(name, *rules, **spec):
    """In the data plane's terms."""
    plain = node_firewall(name, "node", *rules, **spec)["spec"]
    return to_firewall(name, msgspec.convert(plain, NodeFirewallSpec))


def children_of(cluster, firewall):
    """The NodeFirewalls that the ClusterFirewall of this name controls, by their node."""
    return {
        child["spec"]["nodeName"]: child
        for child in cluster.list("NodeFirewall")
        if any(owner["name"] == firewall for owner in child["metadata"].get("ownerReferences", ()))
    }


def address_set(name, **spec):
    return {
        "apiVersion": API_VERSION,
        "kind": "AddressSet",
        "metadata": {"name": name},
        "spec": spec,
    }


def agent_report(generation, status="True", why="loaded", **agent):
    """A NodeFirewall's status, as a current agent outside a pod writes it."""
    common = {
        "reason": "Reported",
        "message": why,
        "observedGeneration": generation,
        "lastTransitionTime": "2030-01-01T00:00:00Z",
    }
    found = [{"type": "Ready", "status": status, **common}]
    if status == "False":
        found.append({"type": "Stalled", "status": "True", **common})
    reporter = {"rulesVersion": RULES_VERSION, **agent}
    return {"observedGeneration": generation, "conditions": found, "agent": reporter}


def report_as_agent(cluster, child, *outcome, **agent):
    generation = cluster.get("NodeFirewall", child)["metadata"]["generation"]
    change = {"status": agent_report(generation, *outcome, **agent)}
    cluster.patch("NodeFirewall", child, change, subresource="status")


def set_node_status(cluster, name, ready="True", **status):
    status["conditions"] = [{"type": "Ready", "status": ready}]
    cluster.patch("Node", name, {"status": status}, subresource="status")
