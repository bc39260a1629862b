"""What the manager does with rules by name, and with rules for pods."""

import msgspec
import pytest

from api.firewall.node import NodeFirewallSpec
from api.firewall.pods import CLUSTER_SET
from controllers.firewall.watches import NETWORKED_PODS
from manager.kube.store import Store
from tests.support.firewall import rule
from tests.support.fleet import REVISIONS, World

MIRROR = rule("mirror", "Allow", direction="Egress", ports=[443], destinationNames=["a.example"])
REST = rule("rest", protocol="Any", direction="Egress")
CI = {"namespaceSelector": {"matchLabels": {"team": "ci"}}}
SHOP = {"namespaceSelector": {"matchLabels": {"team": "shop"}}}
STEPS = {"steps": [1], "pause": "1m"}


@pytest.fixture
def world():
    made = World(*"abcd")
    made.put_set(CLUSTER_SET, nodes={})
    return made


def settle(world, name, *rules, **spec):
    world.apply(name, *rules, **spec)
    return world.reconcile(name).outcome


def having(world, name):
    return {at for at in world.node_names if world.child(name, at)}


def test_a_change_of_the_pods_alone_reaches_the_nodes_and_their_digests(world):
    digests = set()
    for pods in (CI, SHOP, {}, None):
        settle(world, "fw", MIRROR, REST, pods=pods)
        child = world.child("fw", "a").spec
        assert child.pods == world.firewall("fw").spec.pods
        digests.add(child.digest())
    assert len(digests) == 4


def test_the_digest_of_rules_without_names_or_pods_is_what_agents_have_reported():
    spec = msgspec.convert({"nodeName": "a", "rules": [REST]}, NodeFirewallSpec)
    assert spec.digest() == "0da5df6e9a9be518"


def test_an_address_among_the_names_is_refused(world):
    refused = settle(world, "fw", MIRROR | {"destinationNames": ["a.example", "192.0.2.1"]})
    assert "destinationNames[1]: '192.0.2.1' is not a DNS name" in refused.message


def test_rules_for_pods_wait_for_the_set_of_the_cluster():
    assert CLUSTER_SET in settle(World("a"), "fw", REST, pods=CI).message


@pytest.mark.parametrize(
    ("allowed", "denied", "waits"),
    [(CI, CI, True), (CI, {}, True), (CI, SHOP, False), (CI, None, False), (None, CI, False)],
)
def test_a_deny_waits_only_for_an_allow_that_may_be_for_the_same_senders(
    world, allowed, denied, waits
):
    settle(world, "allow", MIRROR | {"destinationSets": ["missing"]}, pods=allowed)
    assert (settle(world, "deny", REST, pods=denied).reason == "WaitingForFirewall") == waits


def test_a_deny_waits_for_a_name_that_an_earlier_rule_gains(world):
    settle(world, "allow", MIRROR)
    settle(world, "allow", MIRROR | {"destinationNames": ["a.example", "b.example"]}, suspend=True)
    assert settle(world, "deny", REST).reason == "WaitingForFirewall"


def test_a_node_whose_agent_cannot_read_the_allow_is_not_given_the_deny(world):
    for at in "abc":
        world.put_agent(at)
    settle(world, "allow", MIRROR)
    world.report("allow", "a")
    world.report("allow", "b", "False", rulesVersion=2)
    world.reconcile("allow")
    assert "for an agent that can read them" in settle(world, "deny", REST).message
    assert having(world, "deny") == {"a", "d"}  # c has yet to report, and d has no agent
    world.load_all("allow")
    assert world.reconcile("deny").outcome.reason == "FannedOut"


@pytest.mark.parametrize("at", "abcd")
def test_a_rollout_for_pods_starts_where_such_a_pod_runs(world, at):
    for each in "abcd":
        world.put_pod(f"other-{each}", each)
    world.put_pod("builder", at, labels={"app": "builder"})
    builders = CI | {"podSelector": {"matchLabels": {"app": "builder"}}}
    settle(world, "fw", REST, pods=builders, rollout=STEPS)
    assert having(world, "fw") == {at}


def test_a_rollout_for_pods_waits_for_their_list_and_takes_steps_also_without_any(world):
    listed = world.stores.pop(NETWORKED_PODS)
    assert "list of pods" in settle(world, "fw", REST, pods=CI, rollout=STEPS).message
    assert having(world, "fw") == set()
    world.stores[NETWORKED_PODS] = listed
    assert NETWORKED_PODS in world.reconcile("fw").demands
    assert len(having(world, "fw")) == 1


def test_recovered_rules_for_pods_stay_for_pods(world):
    settle(world, "fw", REST, pods=CI)
    world.stores[REVISIONS] = Store()
    world.put_node("late")
    assert settle(world, "fw", REST | {"destinationSets": ["missing"]}).reason == "MissingSet"
    assert world.child("fw", "late").spec.pods == world.child("fw", "a").spec.pods is not None


def test_a_set_lists_only_the_pods_that_its_ranges_do_not_hold():
    world = World()
    world.put_node("a", pod_range="10.1.0.0/24")
    for address in ("10.1.0.5", "10.2.0.5", "10.3.0.5", "fd00::5"):
        world.put_pod(address, "a", status={"podIPs": [{"ip": address}]})
    made = world.put_set("s", addresses=["10.2.0.0/16"], nodes={"types": ["PodCIDR", "PodIP"]})
    assert made.status.addresses == ("10.2.0.0/16", "10.1.0.0/24", "10.3.0.5", "fd00::5")
