"""The firewall fan-out and the election, at Kubernetes' limits: `python -m bench.fanout`."""

import json
import time

from bench import fleet, rows
from bench.firewall_rig import (
    RULES,
    add_nodes,
    apply_and_wait,
    bare_loop,
    fresh_cluster,
    is_ready,
    passes,
    quietly,
    realistic_node,
    timed,
    wait_idle,
    wait_ready,
)
from bench.report import Report, memory_mib
from tests.support.firewall import cluster_firewall, node, node_firewall, rule
from tests.support.replica import Replica
from tests.support.waiting import eventually

FOR_CANARIES = rule("canary", ports=[23], nodeSelector={"canary": "yes"})
ETCD_LIMIT_KIB = 1536


def baseline(cluster, manager, names):
    """The same children under the same account, while the manager does not run."""
    owner = cluster.create(cluster_firewall("bare"))["metadata"]
    reference = {
        "apiVersion": "netsteward.dev/v1alpha1",
        "kind": "ClusterFirewall",
        "name": "bare",
        "uid": owner["uid"],
        "controller": True,
        "blockOwnerDeletion": True,
    }
    requests = []
    for name in names:
        child = node_firewall(f"bare-{name}", name, *RULES, priority=100, mode="Enforce")
        child["metadata"]["ownerReferences"] = [reference]
        child["metadata"]["annotations"] = {"netsteward.dev/applied": "0" * 16}
        path = cluster.path("NodeFirewall", child["metadata"]["name"])
        requests.append(("PATCH", f"{path}?fieldManager=bare&force=true", child))
    return bare_loop(cluster, requests, manager.account.token())


def fan_out(report, size):
    with fresh_cluster() as cluster:
        nodes = [realistic_node(number) for number in range(size)]
        add_nodes(cluster, nodes)
        names = [each["metadata"]["name"] for each in nodes]
        manager = Replica(cluster, "firewall")
        with quietly(manager):
            small = rule(nodeSelector={"kubernetes.io/hostname": "node-0"})
            apply_and_wait(cluster, cluster_firewall("small", small))
            large = cluster_firewall("large", *RULES, FOR_CANARIES)
            started = time.monotonic()
            cluster.apply(large)
            eventually(lambda: cluster.get("NodeFirewall", f"large-{sorted(names)[size // 10]}"))
            meanwhile = apply_and_wait(cluster, cluster_firewall("small", small | {"ports": [1]}))
            overlapped = not is_ready(cluster.get("ClusterFirewall", "large"))
            wait_ready(cluster, "large")
            seconds = time.monotonic() - started
            wait_idle(manager)
            peak = memory_mib(manager.process.child.pid)
            one_node_changes(report, cluster, manager, names[1], size)
            restart(report, manager, size)
        bare = baseline(cluster, manager, names)
    report.row(
        f"one firewall over {size:,} nodes",
        f"{seconds:.1f} s, {seconds / bare:.2f}x a bare loop; {peak:.0f} MiB",
        "within 1.25x; linear; under 250 MiB",
        seconds < 1.25 * bare and peak < 250,
    )
    report.aside(
        f"a small firewall edited during the fan-out to {size:,}",
        f"{meanwhile:.2f} s" + ("" if overlapped else " (the fan-out ended first)"),
        "within 2 s",
        meanwhile < 2 and overlapped,
    )


def one_node_changes(report, cluster, manager, name, size):
    before = len(manager.writes())
    seconds = timed(
        lambda: cluster.patch("Node", name, {"metadata": {"labels": {"canary": "yes"}}}),
        lambda: eventually(
            lambda: len(cluster.get("NodeFirewall", f"large-{name}")["spec"]["rules"]) > len(RULES),
            interval=0.01,
        ),
    )
    wait_idle(manager)
    made = [write.resource for write in manager.writes()[before:]]
    children, statuses = made.count("nodefirewalls"), made.count("clusterfirewalls/status")
    report.row(
        f"one of {size:,} nodes changes",
        f"{seconds:.2f} s, {children + statuses} writes",
        "one child write and the parent's status, within 1 s",
        seconds < 1 and children == 1 and statuses <= 1,
    )


def restart(report, manager, size):
    manager.terminate()
    before = len(manager.writes())
    manager.start()
    eventually(lambda: passes(manager) >= 2)
    wait_idle(manager)
    made = manager.writes()[before:]
    peak = memory_mib(manager.process.child.pid)
    report.row(
        f"a restart over {size:,} nodes",
        f"{len(made)} writes; {peak:.0f} MiB",
        "no child writes",
        not made,
    )


def leader_changes(report):
    with fresh_cluster() as cluster:
        add_nodes(cluster, [realistic_node(number) for number in range(500)])
        namespace = cluster.new_namespace()
        pair = [Replica(cluster, "firewall", namespace=namespace) for _ in range(2)]
        small = rule(nodeSelector={"kubernetes.io/hostname": "node-0"})
        with quietly(pair[0]):
            apply_and_wait(cluster, cluster_firewall("large", *RULES))
            apply_and_wait(cluster, cluster_firewall("small", small))
            with quietly(pair[1]):
                for port, (how, limit) in enumerate((("stops cleanly", 3), ("is killed", 18)), 1):
                    old, new = pair
                    old.wait_for_renewals(1)  # the worst moment to be killed
                    before, started = len(new.writes()), time.monotonic()
                    old.terminate() if how == "stops cleanly" else old.kill()
                    apply_and_wait(cluster, cluster_firewall("small", small | {"ports": [port]}))
                    seconds = time.monotonic() - started
                    wait_idle(new)
                    needless = sum(each.name.startswith("large-") for each in new.writes()[before:])
                    report.row(
                        f"an edit after the leader {how}",
                        f"{seconds:.1f} s, {needless} needless writes",
                        f"within {limit} s; none",
                        seconds < limit and not needless,
                    )
                    old.start()
                    pair.reverse()


def status_size(report):
    """Status grows no further once the inventory's listing is full, so 1,100 nodes show it."""
    with fresh_cluster() as cluster:
        add_nodes(cluster, [node(f"{number:04}".ljust(253, "n")) for number in range(1100)])
        with quietly(Replica(cluster, "firewall")):
            cluster.apply(cluster_firewall("f" * 253, *RULES))
            status = wait_ready(cluster, "f" * 253)["status"]
    kib = len(json.dumps(status, separators=(",", ":"))) / 1024
    listed, total = len(status["inventory"]["entries"]), status["inventory"]["total"]
    report.row(
        "status with the longest names",
        f"{kib:.0f} KiB, listing {listed:,} of {total:,} children",
        f"far below {ETCD_LIMIT_KIB:,} KiB",
        kib < ETCD_LIMIT_KIB / 4,
    )


ROWS = {
    "500": lambda report, _: fan_out(report, 500),
    "5000": lambda report, _: fan_out(report, 5000),
    "leader": lambda report, _: leader_changes(report),
    "status": lambda report, _: status_size(report),
    "refused": lambda report, _: fleet.refused(report),
    "join": lambda report, nodes: fleet.joining(report, nodes or 5000),
    "own-rules": lambda report, nodes: fleet.long_list(report, nodes or 600, own_rules=True),
    "large-start": lambda report, nodes: fleet.long_list(report, nodes or 800, own_rules=False),
    "limits": lambda report, nodes: fleet.at_the_limits(report, nodes or 5000),
}

if __name__ == "__main__":
    smaller = {"type": int, "help": "fewer nodes for the last four rows, for a quick run"}
    arguments = rows.parse(__doc__, ROWS, nodes=smaller)
    table = Report("fanout")
    for chosen in arguments.rows:
        table.measure(chosen, ROWS[chosen], arguments.nodes)
