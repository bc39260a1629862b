"""Which pod sends from an address, in the cases that real interfaces make hard to stage."""

from ipaddress import ip_address

import msgspec
import pytest

from api.firewall.pods import NetworkedPod, PodSelector
from api.meta import ConfigMap
from controllers.agent.ebpf import why_pods_pass_with_cilium
from controllers.agent.pods.history import History, Holder, holder_at
from controllers.agent.pods.senders import MAX_SENDERS, Senders
from dataplane.netlink.neighbours import Link

A, B = ip_address("10.0.0.1"), ip_address("10.0.0.2")
BRIDGE, DOCKER = 1, 2
SELECTED, FREE = frozenset(["ci"]), frozenset()


def pod(name, *addresses, has_sandbox=True):
    status = {"podIPs": [{"ip": str(each)} for each in addresses]}
    status["conditions"] = [{"type": "PodReadyToStartContainers", "status": str(has_sandbox)}]
    return msgspec.convert(
        {"metadata": {"name": name, "uid": name}, "status": status}, NetworkedPod
    )


class Node:
    """The firewall selects the pods whose names start with `ci`."""

    def __init__(self):
        self.senders, self.now, self.enforced = Senders(), 0, SELECTED

    def run(self, *pods, sees=(), listed=None):
        senders = self.senders
        senders.follow(pods, range(10), self.now)
        for address, interface, mac in sees:
            senders.saw(address, Link(interface, mac))
        senders.attribute()
        new = {at: it for at, it in senders.by_address.items() if it.candidates is None}
        senders.name_candidates(new, pods if listed is None else listed, self.now)
        senders.attribute()
        return senders.selections(lambda it: SELECTED & {it.metadata.name[:2]}, self.enforced)


@pytest.fixture
def node():
    return Node()


def test_a_pod_that_only_the_fresh_list_has_is_not_taken_for_another(node):
    listed = [pod("web"), pod("ci")]
    assert node.run(pod("web"), sees=[(A, BRIDGE, b"a")], listed=listed) == {}
    assert node.run(pod("web", B), pod("ci")) == {A: SELECTED}


def test_pods_that_differ_only_in_an_audit_do_not_wait(node):
    node.enforced = FREE
    assert node.run(pod("web"), pod("ci"), sees=[(A, BRIDGE, b"a")]) == {A: SELECTED}


def test_what_is_no_pod_passes_only_on_an_interface_of_its_own(node):
    ours = pod("ci", A)
    node.run(ours, sees=[(A, BRIDGE, b"a")])
    assert node.run(ours, sees=[(B, BRIDGE, b"b")]) == {A: SELECTED}
    assert node.run(ours, sees=[(B, DOCKER, b"b")]) == {A: SELECTED, B: FREE}


def test_a_pod_keeps_its_rules_under_another_address_and_cannot_take_a_neighbours(node):
    pods, third = (pod("ci", A), pod("web", B)), ip_address("10.0.0.3")
    node.run(*pods, sees=[(A, BRIDGE, b"a"), (B, BRIDGE, b"b")])
    found = node.run(*pods, pod("new"), sees=[(third, BRIDGE, b"a"), (B, BRIDGE, b"a")])
    assert found == {A: SELECTED, B: FREE, third: SELECTED}
    assert (node.senders.by_address[B].link.mac, node.senders.vacated) == (b"b", set())
    silent = pod("other", third)
    assert node.run(*pods, silent)[third] == SELECTED


def test_an_address_from_before_a_reboot_is_not_believed(node):
    stale = pod("web", A, has_sandbox=False), pod("ci", B, has_sandbox=False)
    assert node.run(*stale, sees=[(A, BRIDGE, b"a")]) == {}
    assert node.run(stale[0], pod("ci", A)) == {A: SELECTED}


def test_a_pod_whose_sandbox_is_made_anew_at_the_same_address_is_known_again(node):
    node.run(pod("ci", A), sees=[(A, BRIDGE, b"a")])
    assert node.run(pod("ci", A), sees=[(A, BRIDGE, b"new")]) == {A: SELECTED}
    assert (node.senders.by_address[A].uid, node.senders.vacated) == ("ci", {A})


def test_a_pod_that_is_deleted_before_its_first_packet_is_expected_for_a_while(node):
    node.run(pod("ci"))
    assert node.run(sees=[(A, 3, b"a")]) == {A: SELECTED}
    node.now += 60
    assert node.run(sees=[(B, 4, b"b")])[B] == FREE


def test_a_flood_of_senders_pushes_no_pod_out(node):
    node.run(pod("ci", A), sees=[(A, BRIDGE, b"a")])
    flood = [(B + number, DOCKER, b"b") for number in range(MAX_SENDERS + 5)]
    found = node.run(pod("ci", A), sees=flood)
    assert (len(found), found[A]) == (MAX_SENDERS, SELECTED)


def test_a_flow_belongs_to_the_pod_that_had_its_address_then():
    history, first, second = History(), Holder("a/first", {}, FREE), Holder("a/second", {}, FREE)
    for now, present in enumerate([{A: first}, {}, {A: second}, {A: second}, {}]):
        history.note(present, 10 * now)
    second = second._replace(since=20)
    assert [holder_at(history.holders(), A, it) for it in (5, 25, 99)] == [first, second, second]


def test_a_selector_can_be_read_back_from_the_name_of_its_set():
    for length in range(4):
        plain = {"podSelector": {"matchLabels": {"example.com/a": "b" * length}}}
        selector = msgspec.convert(plain, PodSelector)
        assert PodSelector.named(selector.set_name) == selector


@pytest.mark.parametrize(
    ("settings", "passes_by"),
    [
        ("enable-ipv4-masquerade", False),
        ("kube-proxy-replacement enable-ipv4-masquerade", False),
        ("kube-proxy-replacement", True),
        ("kube-proxy-replacement enable-ipv4-masquerade enable-bpf-masquerade", True),
        ("kube-proxy-replacement enable-bpf-masquerade enable-host-legacy-routing", False),
    ],
)
def test_cilium_passes_netfilter_by_only_with_its_own_host_routing(settings, passes_by):
    plain = {"metadata": {}, "data": dict.fromkeys(settings.split(), "true")}
    assert bool(why_pods_pass_with_cilium([msgspec.convert(plain, ConfigMap)])) == passes_by


def test_a_pod_is_known_in_both_families_though_the_neighbours_named_its_predecessor(node):
    ours = pod("ci", A, B)
    node.run(ours, sees=[(A, BRIDGE, b"new"), (B, BRIDGE, b"old")])
    for _ in range(2):
        assert node.run(ours, pod("web"), sees=[(B, BRIDGE, b"new")]) == {A: SELECTED, B: SELECTED}
    assert (node.senders.by_address[B].link.mac, node.senders.by_address[B].uid) == (b"new", "ci")
