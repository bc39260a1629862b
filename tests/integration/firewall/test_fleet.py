"""Last good rules, true status, sets and rollouts, in the real manager. Tests play the agents."""

import pytest

from controllers.firewall.pod_health import PODS
from netsteward.install import agent as agent_install
from tests.support import released
from tests.support.contract import conditions
from tests.support.firewall import (
    address_set,
    children_of,
    cluster_firewall,
    node,
    report_as_agent,
    rule,
    set_node_status,
)
from tests.support.waiting import eventually, eventually_equal

SSH, WEB = rule("ssh", "Allow", ports=[22]), rule("web", "Allow", ports=[80])
FALLING = rule("web", "Allow", ports=[80, "9000-8000"])
EDGE = {"nodeSelector": {"role": "edge"}}


@pytest.fixture(autouse=True)
def clean(cluster, manager):
    yield
    for kind in ("ClusterFirewall", "AddressSet", "Node"):
        cluster.delete(kind, None)
        eventually_equal(lambda kind=kind: cluster.list(kind), [])
    assert cluster.list("ControllerRevision", manager.namespace) == []


def add_nodes(cluster, *names, **labels):
    for name in names:
        cluster.create(node(name, labels))


def apply(cluster, *rules, **spec):
    cluster.apply(cluster_firewall("fw", *rules, **spec))


def wait(cluster, type="Ready", status="True", reason=None, kind="ClusterFirewall", name="fw"):
    """The message of this condition, once it holds."""
    found = cluster.wait_for(kind, name, type=type, status=status, reason=reason)
    return conditions(found)[type]["message"]


def rules_by_node(cluster):
    return {at: child["spec"]["rules"] for at, child in children_of(cluster, "fw").items()}


def wait_for_rules(cluster, **wanted):
    eventually_equal(lambda: rules_by_node(cluster), wanted)


def change_leader(manager):
    manager.terminate()
    manager.start()


def test_a_node_that_joins_a_stalled_firewall_gets_its_last_good_rules(cluster, manager):
    apply(cluster, SSH, WEB | EDGE)
    wait(cluster, reason="NoMatchingNodes")  # so there is no child to copy from
    apply(cluster, SSH, FALLING)
    assert "last good rules stay" in wait(cluster, "Stalled", reason="InvalidRules")
    add_nodes(cluster, "plain")
    wait_for_rules(cluster, plain=[SSH])
    change_leader(manager)
    add_nodes(cluster, "edge", role="edge")
    wait_for_rules(cluster, plain=[SSH], edge=[SSH, WEB])
    cluster.delete("Node", "plain")
    wait_for_rules(cluster, edge=[SSH, WEB])
    wait(cluster, "Enforced", "False", "InvalidRules")


def test_a_firewall_that_never_was_good_claims_no_earlier_rules(cluster):
    add_nodes(cluster, "a")
    apply(cluster, FALLING)
    assert "no earlier rules" in wait(cluster, "Stalled")
    assert rules_by_node(cluster) == {}


def test_a_firewall_that_the_release_left_stalled_is_recovered_from_its_children(cluster, manager):
    add_nodes(cluster, "edge", role="edge")
    add_nodes(cluster, "plain")
    manager.terminate()
    manager.start(env=released.environment(released.FIRST))
    apply(cluster, SSH, WEB | EDGE)
    wait(cluster)
    apply(cluster, FALLING | {"name": "renamed"})
    wait(cluster, "Stalled")
    add_nodes(cluster, "missed", role="edge")
    before = children_of(cluster, "fw")
    change_leader(manager)
    add_nodes(cluster, "late")
    wait_for_rules(cluster, edge=[SSH, WEB], missed=[SSH, WEB], plain=[SSH], late=[SSH])
    assert {at: children_of(cluster, "fw")[at] for at in before} == before


@pytest.fixture
def agent_pod(cluster, namespace):
    """A Ready pod from the real DaemonSet's template, on the node `b`."""
    template = agent_install.daemon_set("image", namespace, ())["spec"]["template"]
    spec = {"nodeName": "b", "containers": [{"name": "agent", "image": "image"}]}
    metadata = template["metadata"] | {"name": "agent", "namespace": namespace}
    eventually(lambda: cluster.get("ServiceAccount", "default", namespace))
    pod = cluster.create({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
    set_pod_ready(cluster, namespace, "True")
    yield {key: pod["metadata"][key] for key in ("namespace", "name", "uid")}
    cluster.delete("Pod", "agent", namespace, gracePeriodSeconds=0)


def set_pod_ready(cluster, namespace, ready, name="agent"):
    change = {"status": {"conditions": [{"type": "Ready", "status": ready}]}}
    cluster.patch("Pod", name, change, namespace, "status")


def test_enforced_ends_when_a_report_can_no_longer_be_true(cluster, manager, namespace, agent_pod):
    def doubted(reason):
        assert wait(cluster, "Enforced", "False", reason).startswith("on b: ")
        assert manager.metric("netsteward_firewall_nodes_enforced", firewall="fw") == 1
        assert manager.metric("netsteward_firewall_unenforced") == 1

    add_nodes(cluster, "a", "b")
    set_node_status(cluster, "b", nodeInfo={"bootID": "first"})
    apply(cluster, SSH)
    wait(cluster)
    report_as_agent(cluster, "fw-a")
    report_as_agent(cluster, "fw-b", bootID="first", pod=agent_pod)
    wait(cluster, "Enforced")

    set_node_status(cluster, "b", "Unknown")
    doubted("NodeNotReady")
    set_node_status(cluster, "b", nodeInfo={"bootID": "second"})
    doubted("NodeRebooted")
    report_as_agent(cluster, "fw-b", bootID="second", pod=agent_pod)
    wait(cluster, "Enforced")
    assert manager.metric("netsteward_firewall_unenforced") == 0

    set_pod_ready(cluster, namespace, "False")
    doubted("AgentNotReady")
    cluster.delete("Pod", "agent", namespace, gracePeriodSeconds=0)
    doubted("AgentGone")


def members(cluster, name):
    return cluster.get("AddressSet", name)["status"].get("addresses")


def join(cluster, name, number, **labels):
    ranges = [f"10.244.{number}.0/24", f"fd00:{number}::/64"]
    addresses = [
        {"type": "InternalIP", "address": f"10.0.0.{number}"},
        {"type": "InternalIP", "address": f"fd01::{number}"},
        {"type": "ExternalIP", "address": f"192.0.2.{number}"},
        {"type": "Hostname", "address": name},
    ]
    spec = {"podCIDR": ranges[0], "podCIDRs": ranges}
    cluster.create(node(name, labels) | {"spec": spec, "status": {"addresses": addresses}})


def test_a_set_follows_its_nodes_and_a_join_rewrites_no_other_child(cluster, manager):
    workers = {"selector": {"matchLabels": {"role": "worker"}}, "types": ["ExternalIP", "PodCIDR"]}
    cluster.apply(address_set("all", nodes={}))
    cluster.apply(address_set("workers", addresses=["198.51.100.0/24"], nodes=workers))
    wait(cluster, reason="Empty", kind="AddressSet", name="all")
    assert members(cluster, "all") == []
    join(cluster, "a", 1)
    apply(cluster, SSH | {"sourceSets": ["all", "workers"]})
    wait(cluster, reason="FannedOut")
    eventually_equal(lambda: members(cluster, "all"), ["10.0.0.1", "fd01::1"])

    before = len(manager.writes())
    join(cluster, "b", 2, role="worker")
    wanted = ["198.51.100.0/24", "192.0.2.2", "10.244.2.0/24", "fd00:2::/64"]
    eventually_equal(lambda: members(cluster, "workers"), wanted)
    eventually(lambda: len(members(cluster, "all")) == 4 and "b" in rules_by_node(cluster))
    manager.wait_for_renewals(4)
    made = manager.writes()[before:]
    assert [each.name for each in made if each.resource == "nodefirewalls"] == ["fw-b"]
    assert len(made) <= 10

    cluster.delete("Node", "b")
    eventually_equal(lambda: members(cluster, "workers"), ["198.51.100.0/24"])
    cluster.apply(address_set("workers", addresses=["010.0.0.1"]))
    assert "spec.addresses[0]" in wait(cluster, "Stalled", kind="AddressSet", name="workers")
    assert members(cluster, "workers") == ["198.51.100.0/24"]
    eventually(lambda: "AddressSet workers is Stalled" in wait(cluster))


def test_a_missing_or_deleted_set_leaves_the_last_good_state(cluster):
    add_nodes(cluster, "a")
    apply(cluster, SSH)
    wait(cluster)
    narrowed = SSH | {"sourceSets": ["office"]}
    apply(cluster, narrowed)
    assert "no AddressSet office" in wait(cluster, status="False", reason="MissingSet")
    add_nodes(cluster, "b")
    wait_for_rules(cluster, a=[SSH], b=[SSH])

    cluster.apply(address_set("office", addresses=["192.0.2.0/24"]))
    wait(cluster)
    held = rules_by_node(cluster)
    assert held["a"][0] == narrowed
    cluster.delete("AddressSet", "office")
    assert "use it: fw" in wait(cluster, "Ready", "False", "InUse", "AddressSet", "office")
    eventually(lambda: "AddressSet office is deleted" in wait(cluster))
    assert (members(cluster, "office"), rules_by_node(cluster)) == (["192.0.2.0/24"], held)
    apply(cluster, WEB)
    cluster.wait_gone("AddressSet", "office")


def test_the_firewalls_selector_is_narrowed_by_a_rules_own(cluster):
    add_nodes(cluster, "edge", role="edge")
    add_nodes(cluster, "plain")
    add_nodes(cluster, "spared", role="edge", pool="gpu")
    unless_gpu = {"key": "pool", "operator": "NotIn", "values": ["gpu"]}
    apply(cluster, SSH, WEB | EDGE, nodeSelector={"matchExpressions": [unless_gpu]})
    wait_for_rules(cluster, edge=[SSH, WEB], plain=[SSH])
    cluster.patch("Node", "edge", {"metadata": {"labels": {"pool": "gpu"}}})
    wait_for_rules(cluster, plain=[SSH])


class Staged:
    """Five nodes that enforce SSH, and a firewall whose changes go to one, then three, then all."""

    NODES = "a", "b", "c", "d", "e"

    def __init__(self, cluster):
        self.cluster = cluster
        add_nodes(cluster, *self.NODES)
        apply(cluster, SSH)
        wait(cluster)
        self.confirm(*self.NODES)
        wait(cluster, "Enforced")

    def edit(self, *rules, pause="0", **spec):
        apply(self.cluster, *rules, rollout={"steps": [1, "50%"], "pause": pause}, **spec)

    def confirm(self, *nodes):
        for name in nodes:
            report_as_agent(self.cluster, f"fw-{name}")

    def having(self, *rules):
        return {at for at, held in rules_by_node(self.cluster).items() if held == list(rules)}

    def reaches(self, count, *rules):
        """The nodes that have these rules, once status agrees that there are this many."""

        def progress():
            return self.cluster.get("ClusterFirewall", "fw")["status"].get("rollout", {})

        wait(self.cluster, status="Unknown", reason="RollingOut")
        eventually(lambda: f": {count}/" in progress().get("progress", ""))
        nodes = self.having(*rules)
        assert len(nodes) == count
        return nodes


def test_a_change_goes_step_by_step_across_leaders_and_past_a_node_that_is_down(cluster, manager):
    staged = Staged(cluster)
    staged.edit(WEB, pause="1h")
    (first,) = staged.reaches(1, WEB)
    staged.confirm(first)
    eventually(lambda: "stay Ready for 1h" in wait(cluster, status="Unknown"))
    assert "step 1/3: 1/5 nodes" in cluster.kubectl("get", "clusterfirewall", "fw")
    down = min(staged.having(SSH))
    set_node_status(cluster, down, "False")
    add_nodes(cluster, "joined")
    eventually(lambda: "joined" in staged.having(SSH))

    change_leader(manager)
    assert staged.reaches(1, WEB) == {first}
    staged.edit(WEB)
    second = staged.reaches(3, WEB)
    assert first in second
    staged.confirm(*second)
    staged.confirm(*staged.reaches(5, WEB))
    assert wait(cluster, status="Unknown", reason="NotEnforced").startswith(f"on {down}: ")
    set_node_status(cluster, down)
    staged.confirm(down)
    wait(cluster, reason="RolledOut")

    staged.edit(SSH, pause="1h")  # back to the previous rules
    eventually(lambda: len(staged.having(SSH)) == 6)


@pytest.mark.parametrize("cause", ["rolled back", "the node is not Ready"])
def test_a_node_that_fails_halts_the_rollout_until_another_try(cluster, cause):
    staged = Staged(cluster)
    staged.edit(WEB)
    (first,) = staged.reaches(1, WEB)
    staged.confirm(first)
    failing = min(staged.reaches(3, WEB) - {first})
    if cause == "rolled back":
        report_as_agent(cluster, f"fw-{failing}", "False", cause)
    else:
        set_node_status(cluster, failing, "Unknown")
    assert f"step 2, on {failing}: {cause}" in wait(cluster, "Stalled", reason="RolloutHalted")
    eventually_equal(lambda: staged.having(SSH), set(staged.NODES))

    again = {"metadata": {"annotations": {"reconcile.fluxcd.io/requestedAt": "now"}}}
    cluster.patch("ClusterFirewall", "fw", again)
    assert staged.reaches(1, WEB) == {first}
    staged.edit(SSH, WEB)  # a new edit starts again, from the same node
    assert staged.reaches(1, SSH, WEB) == {first}
    assert staged.having(WEB) == set()


def test_a_rollout_goes_back_when_a_ready_pod_is_lost_and_watches_pods_only_meanwhile(
    cluster, manager, namespace
):
    def watches_pods():
        return manager.metric("netsteward_watch_objects", watch=str(PODS))

    staged = Staged(cluster)
    eventually(lambda: cluster.get("ServiceAccount", "default", namespace))
    for at in staged.NODES:
        spec = {"nodeName": at, "containers": [{"name": "app", "image": "image"}]}
        metadata = {"name": f"on-{at}", "namespace": namespace}
        cluster.create({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
        set_pod_ready(cluster, namespace, "True", f"on-{at}")
    assert not watches_pods()
    staged.edit(WEB, pause="1h")
    (first,) = staged.reaches(1, WEB)
    staged.confirm(first)
    assert watches_pods() >= 5  # other files leave pods

    manager.terminate()
    cluster.delete("ControllerRevision", None, manager.namespace)
    manager.start()
    eventually(lambda: cluster.list("ControllerRevision", manager.namespace))
    manager.wait_for_renewals(2)
    assert staged.having(WEB) == {first}

    set_pod_ready(cluster, namespace, "False", f"on-{first}")
    assert f"{namespace}/on-{first}" in wait(cluster, "Stalled", reason="RolloutHalted")
    eventually_equal(lambda: staged.having(SSH), set(staged.NODES))
    eventually(lambda: not watches_pods())
    cluster.delete("Pod", None, namespace, gracePeriodSeconds=0)


def test_a_deny_follows_its_allow_and_a_typo_in_their_set_is_held(cluster, manager):
    def workers(role):
        cluster.apply(address_set("workers", nodes={"selector": {"matchLabels": {"role": role}}}))

    join(cluster, "a", 1, role="worker")
    cluster.apply(cluster_firewall("allow", SSH | {"sourceSets": ["workers"]}))
    apply(cluster, rule("rest"))
    eventually(
        lambda: "allow (MissingSet)" in wait(cluster, "Ready", "False", "WaitingForFirewall")
    )
    assert rules_by_node(cluster) == {}
    workers("worker")
    wait(cluster, reason="FannedOut")
    join(cluster, "b", 2)
    eventually(lambda: "b" in rules_by_node(cluster))
    for at in "ab":
        allow, deny = (cluster.get("NodeFirewall", f"{it}-{at}") for it in ("allow", "fw"))
        assert int(allow["metadata"]["resourceVersion"]) < int(deny["metadata"]["resourceVersion"])

    workers("wroker")
    wait(cluster, "Stalled", reason="NoMatchingNodes", kind="AddressSet", name="workers")
    assert members(cluster, "workers") == ["10.0.0.1", "fd01::1"]
    cluster.delete("ClusterFirewall", "allow")
    wait(cluster, reason="Empty", kind="AddressSet", name="workers")


def test_audit_to_enforce_and_a_removal_are_staged(cluster):
    def modes():
        return sorted(child["spec"]["mode"] for child in children_of(cluster, "fw").values())

    staged = Staged(cluster)
    apply(cluster, SSH, mode="Audit")
    wait(cluster)
    apply(cluster, WEB, mode="Audit")
    wait(cluster)
    staged.edit(WEB, mode="Enforce")
    eventually(lambda: "1/5 nodes" in wait(cluster, status="Unknown", reason="RollingOut"))
    assert modes() == ["Audit"] * 4 + ["Enforce"]
    staged.edit(WEB | EDGE, mode="Audit")
    staged.confirm(*staged.reaches(1))
    staged.confirm(*staged.reaches(3))
    staged.confirm(*staged.reaches(5))
    wait(cluster, reason="NoMatchingNodes")
    assert rules_by_node(cluster) == {}
