"""From the agents' flows to a table, and to rules."""

import json
from ipaddress import ip_address

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from api.firewall.addressset import AddressSet
from api.firewall.cluster import ClusterFirewall
from api.node import NodeState
from controllers.agent.firewalls.rules import to_firewall
from controllers.agent.flows import Flow, Flows, Overflow
from controllers.firewall.sets import members
from controllers.firewall.shares import Shares
from dataplane.nft.model.failsafes import Failsafes
from dataplane.nft.model.rules import Packet
from dataplane.nft.model.verdict import verdict
from netsteward.tools.firewall.cuts import address_sets
from netsteward.tools.firewall.directory import Directory
from netsteward.tools.firewall.flows import FleetFlows, flow_report
from netsteward.tools.firewall.ports import Port
from netsteward.tools.firewall.suggest import SCAN_PORTS, suggest
from netsteward.tools.shared.objects import Pod
from tests.support.firewall import address_set
from tests.support.tools import firewall, report, rule

CONTROL, WORKER, OTHER, PUBLIC = "10.0.0.1", "10.0.0.2", "10.0.0.3", "203.0.113.3"
POD, GONE_POD, ROUTED_POD = "10.244.2.5", "10.244.3.9", "192.168.7.1"
OUTSIDE, NEIGHBOUR = "198.51.100.66", "10.0.0.99"
BASE = firewall("base", rule("rest"), mode="Audit")
OUTWARD = firewall("base", rule("rest", direction="Egress"), mode="Audit")


def node(number, labels, *external):
    addresses = [{"type": "InternalIP", "address": f"10.0.0.{number}"}]
    addresses += ({"type": "ExternalIP", "address": each} for each in external)
    body = {
        "metadata": {"name": f"n{number}", "labels": labels},
        "spec": {"podCIDRs": [f"10.244.{number}.0/24"]},
        "status": {"addresses": addresses},
    }
    return msgspec.convert(body, NodeState)


def pod(name, address):
    metadata, status = {"namespace": "a", "name": name}, {"podIPs": [{"ip": address}]}
    return msgspec.convert({"metadata": metadata, "spec": {}, "status": status}, Pod)


NODES = [
    node(1, {"node-role.kubernetes.io/control-plane": ""}),
    node(2, {"role": "worker"}),
    node(3, {"role": "worker"}, PUBLIC),
]
DIRECTORY = Directory(NODES, [pod("web", POD)])


def flow(peer, protocol, number=None, rule="rest", direction="Ingress", mode="Audit"):
    port = Port(protocol, number)
    ends = (peer, WORKER) if direction == "Ingress" else (WORKER, peer)
    numbers = (None, number) if port.is_icmp else (number, None)
    return Flow(
        "base", rule, "Deny", mode, direction, *ends, port.protocol, protocol, *numbers, 2, 120, 0
    )


def seen(*flows):
    found = FleetFlows()
    found.add(Flows("n2", list(flows), []))
    return found


def suggested(*flows, base=BASE, sets=(), directory=DIRECTORY):
    stored = [msgspec.convert(each, AddressSet) for each in sets]
    return suggest(seen(*flows), directory, [msgspec.convert(base, ClusterFirewall)], stored)


def rules_of(suggestion):
    return suggestion.items[-1]["spec"]["clusterRules"]


def allow(name, **fields):
    return {"name": name, "action": "Allow", **fields}


def test_flows_are_summed_over_nodes_and_peers_have_names(capsys):
    found = seen(flow(CONTROL, 6, 9100), flow(POD, 17, 53), flow(OUTSIDE, 1, 8), flow(GONE_POD, 99))
    found.add(Flows("n3", [flow(CONTROL, 6, 9100)], [Overflow("base", 7)]))
    flow_report(found, DIRECTORY, 3).show()
    assert [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()] == [
        "RULE VERDICT PEER TRAFFIC PACKETS NODES",
        "base/rest would Deny from 10.0.0.1 (node n1) TCP 9100 (node-exporter) 4 n2, n3",
        "base/rest would Deny from 10.244.2.5 (pod a/web) UDP 53 (dns) 2 n2",
        "base/rest would Deny from 10.244.3.9 (pod range of n3) protocol 99 2 n2",
        "Note: firewall base caught 7 more packets than are listed: "
        "its table of flows is full on n3",
        "Note: 1 quieter flow not shown: --limit 0 shows all",
    ]


def test_peers_become_sets_and_ports_get_names():
    found = suggested(
        *(flow(WORKER, 4), flow(CONTROL, 6, 9100), flow(POD, 6, 9100), flow(WORKER, 1, 8)),
        *(flow(peer, 6, port) for peer in (WORKER, OTHER) for port in (7000, 7001, 7005)),
        flow(OUTSIDE, 6, 9100),
        sets=[address_set("everyone", nodes={}), address_set("pods", addresses=["10.9.0.0/16"])],
    )
    workers = {"sourceSets": ["worker-nodes"]}
    assert rules_of(found) == [
        allow("ping", protocol="ICMP", icmpTypes=[8], **workers),
        allow("ipip", protocol="IPIP", sourceSets=["everyone"]),
        allow("tcp-from-worker-nodes", protocol="TCP", ports=["7000-7001", 7005], **workers),
        allow(
            "node-exporter",
            protocol="TCP",
            ports=[9100],
            sourceSets=["control-plane-nodes", "pods-2"],
        ),
        {"name": "rest", "action": "Deny"},
    ]
    assert found.items[-1]["spec"]["mode"] == "Audit"
    assert [(each.reason, each.peers) for each in found.left_out] == [
        ("from outside the cluster", [OUTSIDE])
    ]


def test_a_scan_from_a_pod_and_a_denial_that_is_meant_stay_denied():
    base = firewall(
        "base", rule("blocked", sources=[OTHER]), rule("db", ports=[5432]), rule("rest")
    )
    scan = [flow(POD, 6, port) for port in (22, *range(1000, 1001 + SCAN_PORTS))]
    meant = flow(OTHER, 6, 80, "blocked"), flow(WORKER, 6, 5432, "db", mode="Enforce")
    found = suggested(*scan, *meant, flow(WORKER, 6, 1, "renamed"), base=base)
    assert [each["name"] for each in rules_of(found)] == ["blocked", "db", "rest"]
    assert sorted(each.rule for each in found.left_out) == [
        f"base/{name}" for name in ("blocked", "db", "renamed", "rest")
    ]


def test_a_node_that_scans_keeps_its_overlay():
    scan = [flow(OTHER, 6, port) for port in range(1000, 1001 + SCAN_PORTS)]
    found = suggested(*scan, flow(OTHER, 17, 8472))
    assert [each["name"] for each in rules_of(found)] == ["vxlan", "rest"]


def test_pods_outside_the_nodes_ranges_get_one_range_unless_a_stranger_is_in_it():
    directory = Directory(NODES, [pod("a", ROUTED_POD), pod("b", "192.168.200.4")])
    found = suggested(flow(ROUTED_POD, 6, 80), flow(OUTSIDE, 6, 80), directory=directory)
    assert rules_of(found)[0]["sources"] == ["192.168.0.0/16"]
    found = suggested(flow(ROUTED_POD, 6, 80), flow("192.168.9.9", 6, 80), directory=directory)
    assert [each["name"] for each in rules_of(found)] == ["rest"]
    assert ["pod a/a"] in [each.peers for each in found.left_out if "pod network" in each.reason]


@pytest.mark.parametrize("start", ["10.0.7", "192.168.7", "100.64.7"])  # 10.0 has the nodes too
def test_egress_to_pods_also_allows_the_next_pod_and_says_how_widely(start, capsys):
    directory = Directory(NODES, [pod(f"p{n}", f"{start}.{n}") for n in (1, 2)])
    probes = (flow(f"{start}.{n}", 6, 8181, direction="Egress") for n in (1, 2, 3))  # one is gone
    found = suggested(*probes, base=OUTWARD, directory=directory)
    allowed, network = rules_of(found)[0], f"{start[:-2]}.0.0/16"
    assert allowed["destinations"] == [network]
    found.show()
    comment = f"# Check base/{allowed['name']}: it guesses that all of {network} is the pod network"
    assert comment in capsys.readouterr().out


@pytest.mark.parametrize(
    ("addresses", "comment"),
    [(3, "names only the addresses that were seen"), (12, "allows every destination")],
)
def test_egress_to_a_registry_gets_a_comment(addresses, comment, capsys):
    pulls = (flow(f"198.51.100.{n}", 6, 443, direction="Egress") for n in range(addresses))
    suggested(*pulls, base=OUTWARD).show()
    assert f"# Check base/https: it {comment}" in capsys.readouterr().out


def test_a_deny_rules_catch_all_range_does_not_widen_an_allow_rule():
    base = firewall("base", rule("rest", sources=["0.0.0.0/0"]), mode="Audit")
    assert rules_of(suggested(flow(WORKER, 17, 8472), base=base))[0] == allow(
        "vxlan", protocol="UDP", ports=[8472], sourceSets=["nodes"]
    )


def test_egress_keeps_the_scope_of_the_rule_that_caught_it():
    scope = {"direction": "Egress", "nodeSelector": {"role": "worker"}}
    many = [flow(f"198.51.100.{last}", 6, 443, direction="Egress") for last in range(20)]
    ntp = flow(OUTSIDE, 17, 123, direction="Egress")
    found = suggested(*many, ntp, base=firewall("base", rule("rest", **scope)))
    assert rules_of(found)[:2] == [
        allow("https", protocol="TCP", ports=[443], **scope),
        allow("ntp", protocol="UDP", ports=[123], destinations=[OUTSIDE], **scope),
    ]


def test_the_node_cache_may_ask_though_the_audit_saw_none_of_its_open_connections():
    def for_dns(base, directory):
        found = suggested(flow(OTHER, 17, 8472, direction="Egress"), base=base, directory=directory)
        return [it for it in rules_of(found) if it.get("ports") == [53]], found

    cache = pod("cache", WORKER)
    cache.metadata.labels = {"k8s-app": "node-local-dns"}
    with_cache = Directory(NODES, [cache])
    rules, found = for_dns(OUTWARD, with_cache)
    assert rules == [
        allow(name, direction="Egress", protocol=protocol, ports=[53])
        for name, protocol in (("dns", "TCP"), ("dns-2", "UDP"))
    ]
    assert "Check base/dns: it lets the node cache ask any address" in "\n".join(found.notes)
    assert for_dns(found.items[-1], with_cache)[0] == rules
    assert for_dns(OUTWARD, DIRECTORY)[0] == for_dns(BASE, with_cache)[0] == []


_INSIDE = CONTROL, WORKER, OTHER, PUBLIC, POD, GONE_POD
_TRAFFIC = [(6, 22), (6, 179), (6, 8000), (6, 8001), (17, 8472), (17, 30001), (1, 8), (4,), (253,)]


@settings(max_examples=40)
@given(
    st.lists(
        st.tuples(st.sampled_from((*_INSIDE, OUTSIDE, NEIGHBOUR)), st.sampled_from(_TRAFFIC)),
        min_size=1,
    )
)
def test_a_suggestion_passes_check_and_allows_the_clusters_flows_and_no_others(caught):
    flows = [flow(peer, *traffic) for peer, traffic in caught]
    found = suggested(*flows)
    assert report("check", "-", stdin=json.dumps(msgspec.to_builtins(found)))["findings"] == []
    *sets, amended = found.items
    resolved = {
        it["metadata"]["name"]: members(msgspec.convert(it, AddressSet).spec, NODES) for it in sets
    }
    amended["spec"]["mode"] = "Enforce"
    share = Shares(msgspec.convert(amended, ClusterFirewall).spec).of({})
    loaded = [to_firewall("base", share.spec, address_sets(resolved))]
    for each in flows:
        ends = ip_address(each.source), ip_address(each.destination)
        fields = {"icmp_type": each.icmp_type, "protocol_number": each.protocol_number}
        packet = Packet("Ingress", each.protocol, *ends, each.port or 0, **fields)
        action = verdict(loaded, Failsafes(ports=()), packet).action
        assert action == ("Allow" if each.source in _INSIDE else "Deny")
