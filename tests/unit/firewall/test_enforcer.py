"""What a node holds, and what it reports, when more than its NodeFirewalls is at play."""

from datetime import UTC, datetime
from ipaddress import ip_address, ip_network

import msgspec
import pytest

from api.firewall.node import NodeFirewallStatus, Reporter
from controllers.agent import ebpf, kubelet
from controllers.agent.table.content import ENDPOINTS, KUBELET
from dataplane.nft.model.failsafes import Failsafes, Peer
from tests.support.agent import Node, received
from tests.support.firewall import address_set, cluster_firewall, rule

OFFICE = rule("office", "Allow", ports=[80], sources=["192.0.2.1"])
REST = received("rest", rule(protocol="Any"), priority=200)
NO_WAY_OUT = received("out", rule(direction="Egress"))
SERVERS = {
    "metadata": {"name": "kubernetes"},
    "addressType": "IPv4",
    "endpoints": [{"addresses": ["192.0.2.9"]}],
    "ports": [{"port": 6443}],
}


async def test_an_edit_is_loaded_though_its_generation_was_seen_before():
    node = Node()
    for port in (9999, 8080):
        resource = received("a", rule(ports=[port]))
        assert await node.want(resource) == {}
        [compiled] = node.enforcer.in_kernel.values()
        assert compiled.firewall.rules[0].match.ports == ((port, port),)
        assert node.enforcer.reports[0].digest == resource.decoded().spec.digest()


BROKEN = {
    "InvalidRules": received("allow", OFFICE | {"ports": ["9-1"]}),
    "Unreadable": received("allow", OFFICE | {"exceptSources": []}),
    "MissingSet": received("allow", OFFICE | {"sourceSets": ["gone"]}),
    "TooLarge": received(
        "allow", *(OFFICE | {"name": f"r{n}", "sourceSets": [f"s{n}"]} for n in range(65))
    ),
    "LoadFailed": received("unloadable", OFFICE),
}


@pytest.mark.parametrize("reason", BROKEN)
async def test_a_deny_waits_for_the_allow_before_it(reason):
    node, broken = Node(), BROKEN[reason]
    earlier = received("earlier", rule(), priority=1)
    refused = await node.want(REST, broken, earlier)
    assert refused == {broken.metadata.name: reason, "rest": "WaitingForAllow"}
    assert await node.want(REST, received("allow", OFFICE), earlier) == {}
    assert [each for each in node.loads if "rest" in each] == [{"earlier", "allow", "rest"}]


async def test_a_deny_waits_only_for_an_allow_that_it_overlaps_and_that_the_kernel_lacks():
    node, invalid = Node(), rule("typo", ports=["9-1"])
    other = received("other", rule(ports=[81]), priority=200)
    assert await node.want(BROKEN["MissingSet"], other) == {"allow": "MissingSet"}
    await node.want(received("allow", OFFICE))
    wider = received("allow", OFFICE | {"sources": []}, invalid)
    assert (await node.want(wider, REST))["rest"] == "WaitingForAllow"
    assert await node.want(received("allow", OFFICE, invalid), REST) == {"allow": "InvalidRules"}


async def test_a_set_is_followed_while_other_changes_wait_for_a_list():
    node, resource = Node(), received("a", rule(sourceSets=["s"]))
    for address in ("192.0.2.1", "192.0.2.2"):
        node.watches.objects["AddressSet"] = [
            address_set("s") | {"status": {"addresses": [address]}}
        ]
        await node.want(resource)
        [[members, _]] = node.content.sets.values()
        assert members.members == 2 * ip_address(address).packed
        node.watches.is_listing = True


def a_node(created="2030-01-01T00:00:00Z", **labels):
    return {"metadata": {"name": "node", "labels": labels, "creationTimestamp": created}}


ASKS = cluster_firewall("a", rule(nodeSelector={"edge": "yes"}))
STALL = {"type": "Stalled", "status": "True", "reason": "RolloutHalted", "message": ""}
HALTED = ASKS | {"status": {"conditions": [STALL]}}


@pytest.mark.parametrize(
    ("firewalls", "nodes", "stays"),
    [
        ([ASKS], [], True),
        ([HALTED], [], True),
        ([ASKS], [a_node(edge="yes")], True),
        ([HALTED], [a_node("2030-01-03T00:00:00Z")], True),
        ("HTTP 429", [], True),
        ([ASKS], "HTTP 429", True),
        ([ASKS], [a_node()], False),
        ([HALTED], [a_node(edge="yes")], False),
        ([ASKS | {"metadata": {"name": "a", "deletionTimestamp": "now"}}], [], False),
        ([], [], False),
    ],
)
async def test_rules_go_only_once_their_firewall_no_longer_asks_for_them(firewalls, nodes, stays):
    node = Node()
    await node.want(received("a", rule(), metadata={"creationTimestamp": "2030-01-02T00:00:00Z"}))
    node.watches.objects |= {"ClusterFirewall": firewalls, "Node": nodes}
    await node.want()
    assert node.loaded == ({"a"} if stays else set())


async def test_kept_rules_give_way_to_their_successor_under_another_name():
    node, owner = Node(), {"apiVersion": "", "kind": "ClusterFirewall", "name": "a", "uid": "1"}
    node.watches.objects["ClusterFirewall"] = [ASKS]
    for name in ("a-node-123abc", "a-node"):
        owned = {"ownerReferences": [owner | {"controller": True}]}
        await node.want(received(name, rule(), metadata=owned))
    assert len(node.content.sections) == 1


def test_only_the_ports_at_which_the_kubelet_calls_a_pod_are_failsafes():
    main = {
        "ports": [{"name": "web", "containerPort": 1}, {"containerPort": 9}],
        "readinessProbe": {"httpGet": {"port": "web"}},
        "livenessProbe": {"grpc": {"port": 2}},
        "startupProbe": {"tcpSocket": {"port": 8, "host": "192.0.2.1"}},
        "lifecycle": {"preStop": {"httpGet": {"port": 3}}},
    }
    sidecar = {
        "startupProbe": {"tcpSocket": {"port": 4}},
        "readinessProbe": {"exec": {}},
        "livenessProbe": {"httpGet": {"port": "web"}},
    }
    spec = {"containers": [main], "initContainers": [sidecar]}
    pod = {"metadata": {}, "spec": spec, "status": {"podIP": "2001:db8::5"}}
    found = kubelet.probed(msgspec.convert(pod, kubelet.ProbedPod))
    assert set(found) == {Peer(ip_address("2001:db8::5"), port) for port in (1, 2, 3, 4)}


async def test_an_egress_deny_comes_after_the_kubelets_failsafes_which_outlast_their_sources():
    node = Node()
    node.watches.objects |= {"Pod": "HTTP 429", "EndpointSlice": [SERVERS]}
    assert await node.want(NO_WAY_OUT) == {"out": "FailsafesUnknown"}
    node.watches.objects["Pod"] = []
    assert await node.want(NO_WAY_OUT) == {}
    servers = set(node.content.sections[ENDPOINTS].objects)

    node.restart()
    node.watches.objects |= {"Pod": "HTTP 429", "EndpointSlice": [SERVERS | {"endpoints": None}]}
    assert await node.want(NO_WAY_OUT) == {}
    assert set(node.content.sections[ENDPOINTS].objects) == servers
    assert KUBELET.keys() < node.content.sections.keys()
    await node.want(ticks=1)
    assert not node.content.objects


async def bypass(node, *rules, **spec):
    assert await node.want(received("a", *rules, **spec)) == {}
    status = node.enforcer.reports[0].status(NodeFirewallStatus(), Reporter(), datetime.now(UTC))
    return found.message if (found := status.condition("Bypassed")) else ""


@pytest.mark.parametrize(
    ("rules", "sources", "is_bypassed"),
    [
        ([rule(ports=[80, 22])], [], True),
        ([rule(ports=["1-1023"], sourceSets=[])], [], True),
        ([OFFICE | {"ports": [22]}, rule(ports=[22])], [], True),
        ([rule(ports=[22], sources=["10.1.0.0/16"])], ["10.0.0.0/8"], True),
        ([rule(ports=[22])], ["10.0.0.0/8"], False),
        ([rule(protocol="Any"), rule("all", ports=["1-65535"])], [], False),
        ([rule(protocol="UDP", ports=[22])], [], False),
        ([rule("ssh", "Allow", ports=[22]), rule(ports=["1-1023"])], [], False),
    ],
)
async def test_a_rule_that_names_a_failsafe_port_is_bypassed(rules, sources, is_bypassed):
    node = Node()
    node.failsafes = Failsafes(sources=tuple(map(ip_network, sources)))
    expected = "rule block names a port that stays open: inbound TCP 22 is a failsafe"
    assert (await bypass(node, *rules)).partition(" (")[0] == (expected if is_bypassed else "")
    assert await bypass(node, *rules, mode="Audit") == ""


async def test_a_rule_that_names_the_api_server_is_bypassed():
    node, server = Node(), rule(direction="Egress", ports=[6443])
    node.watches.objects["EndpointSlice"] = [SERVERS]
    assert await bypass(node, server) == ""
    assert "the kubelet's way" in await bypass(node, server | {"destinations": ["192.0.2.9"]})


@pytest.mark.parametrize(
    ("interface", "config", "cause"),
    [
        ("eth0", {"kube-proxy-replacement": "true"}, None),
        ("bpfin.cali", None, "Calico's eBPF mode takes"),
        ("cilium_host", {"kube-proxy-replacement": "true"}, "replacement takes"),
        ("cilium_host", {"kube-proxy-replacement": "false", "enable-node-port": "true"}, "takes"),
        ("cilium_host", {"kube-proxy-replacement": "false"}, None),
        ("cilium_host", {"kube-proxy-replacement": "true", "node-port-range": "100,200"}, None),
        ("cilium_host", None, "cannot be read, may take"),
    ],
)
async def test_a_rule_that_names_a_node_port_is_bypassed_by_ebpf(
    monkeypatch, interface, config, cause
):
    monkeypatch.setattr(ebpf, "has_interface", lambda name: name == interface)
    node = Node()
    if config:
        node.watches.objects["ConfigMap"] = [
            {"metadata": {"name": "cilium-config"}, "data": config}
        ]
    found = await bypass(node, rule(ports=[30080]))
    assert cause in found if cause else found == ""
    assert await bypass(node, rule(ports=[8080]), rule("rest", protocol="Any")) == ""


async def test_a_rule_that_names_a_host_port_is_bypassed_by_cilium(monkeypatch):
    monkeypatch.setattr(ebpf, "has_interface", lambda name: name == "cilium_host")
    config = {"metadata": {"name": "cilium-config"}, "data": {"kube-proxy-replacement": "true"}}
    node, spec = Node(), {"containers": [{"ports": [{"containerPort": 8443, "hostPort": 443}]}]}
    node.watches.objects |= {"ConfigMap": [config], "Pod": [{"metadata": {}, "spec": spec}]}
    assert "takes host ports" in await bypass(node, rule(ports=[443]))
    spec["hostNetwork"] = True
    assert await bypass(node, rule(ports=[443])) == ""
