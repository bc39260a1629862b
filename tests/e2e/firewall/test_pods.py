"""Rules for pods, from the real manager through the real agent to real packets."""

import contextlib
import itertools
import random
import re
import signal
import socket
from collections import Counter
from types import SimpleNamespace

import dnslib
import pytest

from api.firewall.pods import CLUSTER_SET
from tests.e2e.firewall.agent import Agent
from tests.e2e.firewall.edge import DEBUG_FLAG, Edge, flows, message
from tests.e2e.firewall.names import (
    PORT,
    Resolver,
    dns_service,
    look_up,
    mirrors,
    new_address,
    redirect,
    reply_to,
)
from tests.e2e.firewall.pods import GATEWAY, POD_RANGES, Pod, add_pod_network, send_as
from tests.e2e.firewall.site import (
    DROPPED,
    OFFICE,
    PASSES,
    REFUSED,
    STRANGER,
    connect,
    listening,
    open_socket,
    udp,
)
from tests.support import released
from tests.support.firewall import cluster_firewall, node, rule
from tests.support.replica import Replica
from tests.support.tools import report
from tests.support.waiting import eventually, eventually_equal

PATIENT = 30
CLUSTER_IP = "10.96.0.13"
NOT_ENFORCED = {"type": "Enforced", "status": "False"}
EGRESS = {"direction": "Egress"}
OFFICES = rule("office", "Allow", "Any", destinations=list(OFFICE.values()), **EGRESS)
MIRROR = rule("mirror", "Allow", ports=[PORT], destinationNames=["*.mirror.example"], **EGRESS)
REST = rule("rest", "Reject", "Any", **EGRESS)
both_ways = pytest.mark.parametrize("bridged", [False, True], ids=["routed", "bridged"])


@pytest.fixture(scope="module")
def shared(cluster):
    flags = DEBUG_FLAG, f"--trusted-resolvers={OFFICE[4]},{CLUSTER_IP}"
    with Replica(cluster, "firewall"), Edge(cluster, *flags) as edge, mirrors(edge.site):
        add_pod_network(edge.site)
        cluster.create(node(edge.name, {"pods": edge.name}) | {"spec": {"podCIDRs": POD_RANGES}})
        ci, other = cluster.new_namespace(), cluster.new_namespace()
        cluster.patch("Namespace", ci, {"metadata": {"labels": {"team": "ci"}}})
        yield edge, ci, other
        cluster.delete("Node", edge.name)
        cluster.wait_gone("AddressSet", CLUSTER_SET)


@pytest.fixture
def rig(cluster, shared):
    edge, ci, other = shared

    def apply(*rules, name="ci", **spec):
        if name != "node":
            spec["pods"] = {"namespaceSelector": {"matchLabels": {"team": "ci"}}}
        here = {"matchLabels": {"pods": edge.name}}
        cluster.apply(cluster_firewall(name, *rules, nodeSelector=here, **spec))

    def enforce(*rules, **spec):
        apply(*rules, **spec)
        cluster.wait_for("ClusterFirewall", "ci", type="Enforced")

    @contextlib.contextmanager
    def dns_at(pod):
        """A Service that only the agent's flag names."""
        dns_service(cluster, other, "dns", pod.addresses[4], clusterIP=CLUSTER_IP)
        redirect(edge.site.node, CLUSTER_IP, pod.addresses[4])
        eventually(lambda: f"{pod.addresses[4]} . 53" in edge.site.table())
        yield
        edge.site.node.nft("delete table ip services")
        for kind in "Service", "EndpointSlice":
            cluster.delete(kind, "dns", other)

    with contextlib.ExitStack() as stack:
        yield SimpleNamespace(
            edge=edge,
            site=edge.site,
            apply=apply,
            enforce=enforce,
            dns_at=dns_at,
            selected=lambda **options: stack.enter_context(Pod(edge, ci, **options)),
            other=lambda **options: stack.enter_context(Pod(edge, other, **options)),
        )
    cluster.delete("ClusterFirewall", None)
    eventually_equal(lambda: cluster.list("ClusterFirewall"), [])
    eventually_equal(edge.site.table, "")


def first_packet(pod, family=4):
    """What becomes of a connection to a stranger, which is refused or passes once it is decided."""
    return pod.reach(STRANGER[family], PORT, PATIENT)


def datagrams(rig, pod, address):
    """A receiver and a sender, neither of which repeats anything."""
    stack = contextlib.ExitStack()
    receiver, sender = (
        stack.enter_context(open_socket(host, address, socket.SOCK_DGRAM))
        for host in (rig.site.outside, pod.host)
    )
    receiver.bind((address, 5000))
    receiver.settimeout(PATIENT)
    return stack, receiver, sender


@both_ways
def test_rules_see_only_what_selected_pods_send_out_of_the_cluster(rig, bridged):
    selected, other = (it(bridged=bridged).start().report() for it in (rig.selected, rig.other))
    rig.enforce(OFFICES, REST)
    for family in (4, 6):
        assert (first_packet(selected, family), first_packet(other, family)) == (REFUSED, PASSES)
        assert selected.reach(OFFICE[family], PORT, PATIENT) == PASSES
        assert connect(rig.site.node, STRANGER[family], PORT, patience=PATIENT) == PASSES
        for client, server in (selected.host, other), (rig.site.outside, selected):
            with listening(server.host, server.addresses[family], 80):
                assert connect(client, server.addresses[family], 80, patience=PATIENT) == PASSES
    service = f"ip daddr 10.96.0.7 dnat to {STRANGER[4]}"
    chain = f"chain pre {{ type nat hook prerouting priority dstnat; {service}; }}"
    rig.site.node.nft(f"table ip services {{ {chain}; }}")
    assert selected.reach("10.96.0.7", PORT, PATIENT) == PASSES
    rig.site.node.nft("delete table ip services")
    listed = re.sub(r"\bqueue .*|xt target .*", "drop", rig.site.table())  # not in every kernel
    rig.site.node.run("nft", "--check", "--file", "-", stdin=listed)


@both_ways
def test_the_first_packet_of_a_pod_whose_address_is_not_reported_meets_its_rules(rig, bridged):
    rig.enforce(OFFICES, MIRROR, REST)
    selected = rig.selected(bridged=bridged).start()
    assert (first_packet(selected), first_packet(selected, 6)) == (REFUSED, REFUSED)
    selected.report()

    other = rig.other(bridged=bridged).start()
    stack, receiver, sender = datagrams(rig, other, STRANGER[4])
    with stack:
        for number in range(5):
            sender.sendto(bytes([number]), (STRANGER[4], 5000))
        assert sorted(receiver.recv(1)[0] for _ in range(5)) == [*range(5)]
    other.report()

    init = rig.selected(bridged=bridged).start()
    with Resolver(rig.site.outside, OFFICE[4]):
        (address,) = look_up(init.host, "a.mirror.example")
    assert init.reach(address, PORT, PATIENT) == PASSES
    assert init.reach(new_address(), PORT, PATIENT) == REFUSED
    assert selected.reach(address, PORT, PATIENT) == REFUSED


def test_pods_on_one_bridge_find_each_other_and_share_multicast(rig):
    selected, other = (it(bridged=True).start().report() for it in (rig.selected, rig.other))
    rig.enforce(REST)
    for here, there in (selected, other), (other, selected):
        here.host.ip(f"route add {there.addresses[6]} dev eth0")
    with listening(other.host, other.addresses[6], 80):
        assert selected.reach(other.addresses[6], 80, PATIENT) == PASSES
    with (
        open_socket(other.host, OFFICE[4], socket.SOCK_DGRAM) as receiver,
        open_socket(selected.host, OFFICE[4], socket.SOCK_DGRAM) as sender,
    ):
        receiver.bind(("", 5000))
        receiver.settimeout(PATIENT)
        sender.sendto(b"all", ("224.0.0.1", 5000))
        assert receiver.recv(10) == b"all"


def test_of_two_pods_that_start_together_each_waits_until_it_is_told_apart(rig):
    rig.enforce(REST)
    selected, other = rig.selected(), rig.other()
    selected.start(), other.start()
    stack, receiver, sender = datagrams(rig, other, STRANGER[4])
    with stack, open_socket(selected.host, STRANGER[4], socket.SOCK_DGRAM) as leaking:
        leaking.sendto(b"selected", (STRANGER[4], 5000))
        sender.sendto(b"other", (STRANGER[4], 5000))
        assert selected.reach(STRANGER[4], PORT, 1) == DROPPED
        selected.report()  # which tells that the other sender is the other pod
        assert receiver.recv(100) == b"other"
        assert first_packet(selected) == REFUSED
        receiver.setblocking(False)
        with pytest.raises(BlockingIOError):
            receiver.recv(100)


@both_ways
def test_an_address_is_clean_for_the_next_pod(rig, bridged):
    def exchange(pod):
        """The same flow each time, in both families."""
        return {udp(pod.host, rig.site.outside, it, 5000, None, 4000) for it in STRANGER.values()}

    rig.enforce(REST)
    first = rig.other(bridged=bridged).start().report()
    assert (first_packet(first), first_packet(first, 6)) == (PASSES, PASSES)
    assert exchange(first) == {PASSES}
    first.stop()  # and its object still has the address
    second = rig.selected(bridged=bridged, like=first).start()
    assert second.reach(STRANGER[4], PORT, 1) != PASSES
    second.report(), first.delete()
    assert (first_packet(second), first_packet(second, 6)) == (REFUSED, REFUSED)
    assert exchange(second) == {REFUSED}
    second.delete()  # by force, while it still runs
    assert first_packet(second) == REFUSED
    second.stop()
    assert first_packet(rig.other(bridged=bridged, like=second).start()) == PASSES


def test_a_dead_agent_opens_nothing_and_cuts_no_pod_that_it_knew(rig):
    selected, quiet, past = (it().start().report() for it in (rig.selected, rig.other, rig.other))
    rig.enforce(OFFICES, REST)
    rig.edge.agent.kill()
    try:
        past.stop()
        new = rig.selected(like=past).start().report()
        assert (first_packet(selected), first_packet(quiet)) == (REFUSED, PASSES)
        assert new.reach(STRANGER[4], PORT, 1) == DROPPED
    finally:
        rig.edge.agent.start()
    assert (first_packet(new), new.reach(OFFICE[4], PORT, PATIENT)) == (REFUSED, PASSES)


def test_without_the_api_server_known_pods_go_on_and_a_new_one_waits(rig):
    selected, other = (it().start().report() for it in (rig.selected, rig.other))
    rig.enforce(REST)
    rig.edge.api.cut()
    new = rig.selected().start()
    try:
        assert (first_packet(selected), first_packet(other)) == (REFUSED, PASSES)
        assert new.reach(STRANGER[4], PORT, 1) == DROPPED
    finally:
        rig.edge.api.down = False
    assert first_packet(new) == REFUSED


def test_labels_move_pods_in_and_out_and_a_rule_can_narrow_them(cluster, rig):
    builder = rig.selected(labels={"app": "builder"}).start().report()
    plain, other = rig.selected().start().report(), rig.other(labels={"app": "builder"})
    other.start().report()
    builders = {"podSelector": {"matchLabels": {"app": "builder"}}}
    rig.enforce(rule("builders", "Allow", pods=builders, **EGRESS), REST)
    assert [first_packet(it) for it in (builder, plain, other)] == [PASSES, REFUSED, PASSES]
    cluster.patch("Pod", builder.name, {"metadata": {"labels": {"app": "x"}}}, builder.namespace)
    eventually_equal(lambda: first_packet(builder), REFUSED)


def test_an_audit_holds_nothing_and_names_the_pod_of_a_first_packet(rig):
    rig.enforce(REST, mode="Audit")
    rig.edge.agent.process.child.send_signal(signal.SIGSTOP)
    try:
        selected, other = rig.selected(labels={"app": "a"}).start(), rig.other().start()
        assert (first_packet(selected), first_packet(other)) == (PASSES, PASSES)
    finally:
        rig.edge.agent.process.child.send_signal(signal.SIGCONT)
    selected.report(), other.report()
    name = f"{selected.namespace}/{selected.name}"
    eventually_equal(lambda: [each.pod for each in flows(rig.edge).flows], [name])
    selected.stop(), selected.delete()
    assert flows(rig.edge).pods == {name: {"app": "a"}}


def test_an_audit_does_not_blame_a_new_pod_for_what_its_rules_allow(rig):
    ours = {"pods": {"podSelector": {"matchLabels": {"app": "a"}}}}
    rig.enforce(OFFICES, MIRROR | ours, REST, mode="Audit")
    pods = [rig.selected(labels={"app": app}).start() for app in "ab"]  # so neither is known
    with Resolver(rig.site.outside, OFFICE[4]):
        for pod, name in itertools.product(pods, ("a.mirror.example", "other.example")):
            assert pod.reach(look_up(pod.host, name)[0], PORT, PATIENT) == PASSES
    a, b = (f"{it.namespace}/{it.report().name}" for it in pods)
    caught = {(a, "other.example"), (b, "other.example"), (b, "a.mirror.example")}
    eventually_equal(lambda: {(it.pod, *it.names) for it in flows(rig.edge).flows}, caught)


def test_under_ciliums_legacy_routing_pods_go_out_and_names_are_not_enforced(cluster, rig):
    """The routes to pods lead to a device without ARP. Table 7 stands in for Cilium's programs."""
    host, metadata = rig.site.node, {"name": "cilium-config", "namespace": "kube-system"}
    cluster.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})
    host.ip("link add cilium_host up arp off type veth peer name cilium_net")
    host.ip("link set cilium_net up", "rule add iif eth0 lookup 7")
    try:
        selected, other = rig.selected().start().report(), rig.other().start().report()
        for pod in selected, other:
            address = pod.addresses[4]
            veth = re.search(r"dev (\S+)", host.ip(f"route show {address}"))[1]
            mac = re.search(r"ether (\S+)", host.ip(f"link show {veth}"))[1]
            host.ip(f"route add {address} dev {veth} table 7")
            host.ip(f"route replace {address} dev cilium_host")
            host.sysctl(f"ipv4/conf/{veth}/rp_filter", 0)
            pod.host.ip(f"neighbour replace {GATEWAY[4]} dev eth0 lladdr {mac}")
        rig.enforce(OFFICES, REST | {"action": "Deny"})
        assert (selected.reach(OFFICE[4], PORT, PATIENT), first_packet(other)) == (PASSES, PASSES)
        assert selected.reach(STRANGER[4], PORT) == DROPPED
        rig.apply(MIRROR, REST)
        found = cluster.wait_for("ClusterFirewall", "ci", **NOT_ENFORCED, reason="PodsNotSeen")
        assert "Cilium takes pods' DNS lookups past" in message(found, "Enforced")
    finally:
        host.ip("rule delete iif eth0 lookup 7", "link delete cilium_host")
        cluster.delete("ConfigMap", *metadata.values())


def test_enforced_is_false_where_pods_traffic_passes_netfilter_by(cluster, rig):
    def why_not():
        found = cluster.wait_for("ClusterFirewall", "ci", **NOT_ENFORCED, reason="PodsNotSeen")
        return message(found, "Enforced")

    rig.site.node.ip(f"route add default via {OFFICE[4]}")
    beside = rig.selected().report()  # as with macvlan, the node reaches it by its uplink
    rig.site.node.ip(f"route add {beside.addresses[4]} dev eth0")
    rig.apply(REST)
    assert f"lead through the node, as with macvlan or Multus: {beside.namespace}/" in why_not()
    beside.delete()
    cluster.wait_for("ClusterFirewall", "ci", type="Enforced")
    rig.site.node.ip("link add bpfin.cali type bridge")
    assert "Calico's eBPF mode" in why_not()
    rig.site.node.ip("link delete bpfin.cali", "route delete default")


def test_the_released_agent_widens_no_rule_and_applies_none_for_pods_to_its_node(cluster, rig):
    def from_node(address):
        return connect(rig.site.node, address, PORT, patience=PATIENT)

    def is_refused(name):
        found = rig.edge.wait_for(name, type="Stalled", reason="Unreadable")
        return found["status"]["agent"]["rulesVersion"] == 2

    strangers = rule("strangers", "Reject", ports=[PORT], **EGRESS)
    rig.enforce(REST)
    rig.apply(MIRROR, strangers, name="node")
    cluster.wait_for("ClusterFirewall", "node", type="Enforced")
    rig.edge.agent.terminate()
    try:
        with released.running(Agent(cluster, rig.site, rig.edge.name)):
            rig.apply(REST, name="new")
            assert all(eventually(lambda it=it: is_refused(it)) for it in ("ci", "node", "new"))
            cluster.wait_for("ClusterFirewall", "ci", **NOT_ENFORCED, reason="NodesFailing")
            assert from_node(STRANGER[4]) == REFUSED  # by the rules that it found
            cluster.delete("ClusterFirewall", "node")
            eventually_equal(lambda: from_node(STRANGER[4]), PASSES)
    finally:
        rig.edge.agent.start()
    cluster.wait_for("ClusterFirewall", "ci", type="Enforced")


@both_ways
def test_a_name_opens_for_the_pod_that_asked_until_that_is_gone(rig, bridged):
    def held():
        return rig.edge.agent.metric("netsteward_firewall_dns_replies_total")

    def outcomes(pod):
        return [pod.reach(each, PORT, PATIENT) for each in found]

    pods = rig.selected, rig.selected, rig.other, rig.other
    asking, silent, other, server = (it(bridged=bridged).start().report() for it in pods)
    rig.enforce(MIRROR, REST)
    with rig.dns_at(server), Resolver(server.host, server.addresses[4]):
        before = held()
        look_up(other.host, "a.mirror.example", 4, CLUSTER_IP)
        assert held() == before
        ways = [(family, CLUSTER_IP, tcp) for family in (4, 6) for tcp in (False, True)]
        found = [look_up(asking.host, "a.mirror.example", *way)[0] for way in ways]
    assert (outcomes(asking), outcomes(silent)) == ([PASSES] * 4, [REFUSED] * 4)

    rig.edge.agent.kill()
    rig.site.node.ip("neighbour flush all")
    rig.edge.agent.start()
    assert outcomes(asking) == [PASSES] * 4

    asking.stop(), asking.delete()
    following = rig.selected(bridged=bridged, like=asking).start().report()
    assert outcomes(following) == [REFUSED] * 4


@both_ways
def test_a_pod_cannot_answer_its_own_query_and_no_second_pod_can(rig, bridged):
    pods = rig.selected, rig.other, rig.other
    pod, second, server = (it(bridged=bridged).start().report() for it in pods)
    rig.enforce(OFFICES, MIRROR, REST)
    query = dnslib.DNSRecord.question("a.mirror.example").pack()
    replies = [reply_to(query, {}) for _ in pods]
    with (
        rig.dns_at(server),
        open_socket(pod.host, OFFICE[4], socket.SOCK_DGRAM) as client,
        open_socket(server.host, OFFICE[4], socket.SOCK_DGRAM) as resolver,
    ):
        resolver.bind((server.addresses[4], 53))
        client.sendto(query, (CLUSTER_IP, 53))
        _, origin = resolver.recvfrom(512)
        for sender, reply in zip((pod, second, server), replies, strict=True):
            send_as(sender.host, resolver.getsockname(), origin, reply)
            assert client.recv(512) == reply
    addresses = (socket.inet_ntoa(each[-4:]) for each in replies)
    assert [pod.reach(each, PORT, PATIENT) for each in addresses] == [REFUSED, REFUSED, PASSES]


def _generated_rules(chance, ranges, for_pods):
    """Rules from pools so small that they often meet. They reject, so that no test has to wait."""
    for number in range(5):
        action = chance.choice(["Allow", "Allow", "Reject"])
        fields = {"destinations": chance.sample(ranges, 2)} if chance.random() < 0.4 else {}
        if action == "Allow":
            patterns = "a.example", "*.a.example", "*.b.a.example", "B.A.example.", "ba.example"
            fields["destinationNames"] = chance.sample(patterns, chance.randint(1, 2))
        elif not fields:
            continue
        if for_pods and chance.random() < 0.5:
            fields["pods"] = {"podSelector": {"matchLabels": {"app": chance.choice("xy")}}}
        port = chance.choice([PORT, PORT, PORT, PORT + 1])
        yield rule(f"r{number}", action, ports=[port], **fields, **EGRESS)
    yield rule("rest", "Reject", ports=[PORT], **EGRESS)


def test_explain_packet_agrees_with_the_kernel_on_names_and_pods(cluster, rig):
    makers = (rig.selected, "x"), (rig.selected, "y"), (rig.other, "x")
    pods = [make(labels={"app": app}).start().report() for make, app in makers]
    senders = {f"--pod={it.namespace}/{it.name}": it.host for it in pods}
    senders[f"--node={rig.edge.name}"] = rig.site.node
    names = "a.example", "b.a.example", "c.b.a.example", "ba.example", None
    chance, outcomes = random.Random(1), Counter()
    with Resolver(rig.site.outside, OFFICE[4]):
        for _ in range(4):
            ranges = [new_address(family) for family in (4, 6, 4)]
            for name in "node", "ci", "trial":
                rules = _generated_rules(chance, ranges, name != "node")
                settings = {"mode": "Audit", "priority": 1} if name == "trial" else {}
                rig.apply(*rules, name=name, **settings)
                cluster.wait_for("ClusterFirewall", name, type="Enforced")
            for (sender, host), name in itertools.product(senders.items(), names):
                family = chance.choice([4, 6])
                address = look_up(host, name, family)[-1] if name else chance.choice(ranges)
                real = connect(host, address, PORT, patience=PATIENT)
                flags = sender, f"--port={PORT}", *(f"--to={it}" for it in (name, address) if it)
                kubeconfig = f"--kubeconfig={cluster.plane.kubeconfig}"
                said = report("explain", "packet", kubeconfig, "--direction=Egress", *flags)
                assert said["verdict"] == {PASSES: "Allow", REFUSED: "Reject"}[real], said
                if said["decidedBy"]:
                    outcomes[said["decidedBy"]["firewall"], bool(name), real] += 1
    assert {(it, True, real) for it in ("node", "ci") for real in (PASSES, REFUSED)} <= {*outcomes}
