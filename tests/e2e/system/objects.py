"""The objects that users write for each subject of the model, with or without a typo."""

from tests.e2e.system.model import MIRROR_PORT, OFFICE, PAIR_PORT
from tests.support.dns import service
from tests.support.dns_policy import answer, policy
from tests.support.egress import egress, port
from tests.support.firewall import address_set, cluster_firewall, rule

TEAM, ROUTER = "team", "office"
POLICY_NAME = "fixed.example"
BUILDER = {"job": "build"}
_MACHINES = {"matchLabels": {"machine": "yes"}}


def objects(subject, value, router=None, typo=False):
    """The last one carries the subject's status, and is what a user deletes."""
    match subject:
        case "friends":
            selector = {"matchLabels": {"role": "bastoin" if typo else "bastion"}}
            return [address_set("friends", addresses=list(value), nodes={"selector": selector})]
        case "allow":
            sets = ["freinds" if typo else "friends"]
            return [_firewall("allow", 10, "Allow", value, sourceSets=sets)]
        case "base":
            return [_firewall("base", 20, "Deny", value)]
        case "staged":
            made = _firewall("staged", 30, "Deny", value or (), nodeSelector={"role": "edge"})
            made["spec"]["rollout"] = {"steps": [1], "pause": "0s"}
            return [made]
        case "pair":
            sources = {"sources": [OFFICE]} | ({"sourceSets": ["ofice"]} if typo else {})
            return [
                _firewall("pair-allow", 40, "Allow", [PAIR_PORT], **sources),
                _firewall("pair-deny", 50, "Deny", [PAIR_PORT]),
            ]
        case "mirrors":
            out = {"protocol": "UDP", "direction": "Egress", "ports": [MIRROR_PORT]}
            allowed = {"destinations": [OFFICE], "destinationNames": list(value)}
            allowed |= {"destinationSets": ["mirors"]} if typo else {}
            rules = rule("mirrors", "Allow", **out, **allowed), rule("rest", "Deny", **out)
            pods = {"podSelector": {"matchLabels": BUILDER}}
            return [cluster_firewall("mirrors", *rules, pods=pods, nodeSelector=_MACHINES)]
        case "policy":
            mdns = [answer(rcode="NXDOMAIN", domains="local")] if typo else []
            return [policy("site", answer(f"A {value}", domains=POLICY_NAME), *mdns)]
        case "steady-service" | "service":
            return [service(TEAM, subject, clusterIP=value)]
        case "steady-egress" | "egress":
            return [egress(subject, TEAM, router, OFFICE, [port("main", value)])]


def _firewall(name, priority, action, ports, **fields):
    only = rule(name, action, "UDP", ports=list(ports), **fields)
    return cluster_firewall(name, only, priority=priority, nodeSelector=_MACHINES)
