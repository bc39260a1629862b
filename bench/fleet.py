"""The fan-out's rows for nodes that join and for memory. `python -m bench.fanout` runs them."""

import contextlib
import threading
import time
import uuid

from bench.firewall_rig import (
    RULES,
    add_nodes,
    apply_and_wait,
    bare_loop,
    fresh_cluster,
    passes,
    quietly,
    realistic_node,
    timed,
    wait_idle,
)
from bench.report import cpu_seconds, memory_mib
from controllers.firewall.limits import Limits
from tests.support.firewall import address_set, agent_report, cluster_firewall, node, rule
from tests.support.replica import Replica
from tests.support.waiting import eventually

MEMORY_MIB = 300
REST_SECONDS = 10
SETS = {"nodes": ["InternalIP"], "pods": ["PodCIDR"], "cluster": ["InternalIP", "PodCIDR"]}


def ranges(count, first=0):
    return [
        f"{11 + n // 65536}.{n // 256 % 256}.{n % 256}.0/24" for n in range(first, first + count)
    ]


def report_everywhere(cluster):
    """Writes the status that an agent in a pod would, for each NodeFirewall."""
    requests, token = [], ""
    while True:
        query = {"limit": 500, "continue": token}
        page = cluster.request("GET", cluster.path("NodeFirewall"), **query)
        for child in page["items"]:
            meta = child["metadata"]
            uid = str(uuid.uuid5(uuid.NAMESPACE_DNS, child["spec"]["nodeName"]))
            pod = {"namespace": "netsteward-agent", "name": f"agent-{uid[:5]}", "uid": uid}
            child["status"] = agent_report(meta["generation"], bootID=uid, pod=pod)
            requests.append(
                ("PUT", cluster.path("NodeFirewall", meta["name"], None, "status"), child)
            )
        if not (token := page["metadata"].get("continue")):
            return bare_loop(cluster, requests, cluster.plane.token)


def joining(report, size):
    def is_in_every_set(address, pod_range):
        found = {name: cluster.get("AddressSet", name)["status"]["addresses"] for name in SETS}
        return (
            address in found["nodes"]
            and pod_range in found["pods"]
            and {address, pod_range} <= set(found["cluster"])
        )

    with fresh_cluster() as cluster, quietly(Replica(cluster, "firewall")) as manager:
        add_nodes(cluster, [realistic_node(number) for number in range(size)])
        for name, types in SETS.items():
            cluster.apply(address_set(name, nodes={"types": types}))
        inside = rule("inside", "Allow", "Any", sourceSets=list(SETS))
        apply_and_wait(cluster, cluster_firewall("base", inside, *RULES))
        seconds, writes = [], []
        for number in range(size, size + 5):
            wait_idle(manager)
            before, joiner = len(manager.writes()), realistic_node(number)
            own = joiner["status"]["addresses"][0]["address"], joiner["spec"]["podCIDRs"][0]
            cluster.create(joiner)
            seconds.append(timed(lambda own=own: eventually(lambda: is_in_every_set(*own))))
            child = f"base-{joiner['metadata']['name']}"
            eventually(lambda child=child: cluster.get("NodeFirewall", child))
            change = {"status": agent_report(1)}
            cluster.patch("NodeFirewall", child, change, subresource="status")
            time.sleep(1)  # reports are gathered for half a second
            wait_idle(manager)
            writes.append(len(manager.writes()) - before + 1)
        before = len(manager.writes())
        time.sleep(REST_SECONDS)
        at_rest = len(manager.writes()) - before
    report.row(
        f"a node joins {size:,} others and {len(SETS)} sets",
        f"at worst {max(seconds):.2f} s, {max(writes)} writes",
        "within 1 s; at most 10",
        max(seconds) < 1 and max(writes) <= 10,
    )
    report.aside(f"then {REST_SECONDS} s at rest", f"{at_rest} writes", "none", not at_rest)


@contextlib.contextmanager
def longest_wait(manager):
    """Gives a list of the seconds that each probe of the manager's loop took."""

    def probe():
        while not done.wait(0.02):
            waits.append(timed(lambda: manager.http("/healthz")))

    waits, done = [0.0], threading.Event()
    thread = threading.Thread(target=probe)
    thread.start()
    try:
        yield waits
    finally:
        done.set()
        thread.join()


def peaks(report, manager, work, subjects=1):
    """Reports the peak so far, and that of a new manager that starts on the same objects."""
    wait_idle(manager)
    writing = memory_mib(manager.process.child.pid)
    manager.terminate()
    before = len(manager.writes())
    manager.start()
    with longest_wait(manager) as waits:
        eventually(lambda: passes(manager) >= subjects, timeout=600, interval=0.5)
        wait_idle(manager)
    starting = memory_mib(manager.process.child.pid)
    rewritten = sum(each.resource == "nodefirewalls" for each in manager.writes()[before:])
    report.row(
        work,
        f"{writing:.0f} MiB; after a restart {starting:.0f} MiB",
        f"under {MEMORY_MIB} MiB",
        max(writing, starting) < MEMORY_MIB,
    )
    measured = f"the loop held for at most {1000 * max(waits):.0f} ms; {rewritten} child writes"
    report.aside("that restart", measured, "no child writes", not rewritten)


def long_list(report, size, own_rules):
    """19,000 addresses on each node. With `own_rules`, no two nodes have the same rules."""
    with fresh_cluster() as cluster, quietly(Replica(cluster, "firewall")) as manager:
        add_nodes(cluster, [node(f"n{number}", {"is": str(number)}) for number in range(size)])
        own = [rule(f"r{n}", nodeSelector={"is": str(n)}) for n in range(size) if own_rules]
        apply_and_wait(cluster, cluster_firewall("long", rule(sources=ranges(19_000)), *own))
        mib = cluster.get("ClusterFirewall", "long")["status"]["usage"]["bytesOnNodes"] >> 20
        each = ", and a rule of its own" if own_rules else ""
        peaks(report, manager, f"19,000 addresses{each} on each of {size:,} nodes ({mib} MiB)")


def refused(report, count=60):
    """Firewalls of 19,000 addresses for which there is no room, beside those that took it."""

    def create(numbers):
        for number in numbers:
            rules = rule(sources=ranges(19_000, 19_000 * number))
            cluster.create(cluster_firewall(f"long{number}", rules))
        eventually(lambda: judged() == numbers.stop, timeout=600, interval=2)
        time.sleep(2)  # those that are too large try again after a second
        wait_idle(manager)

    def judged():
        return len({each.name for each in manager.writes() if each.resource.endswith("/status")})

    with fresh_cluster() as cluster, quietly(Replica(cluster, "firewall")) as manager:
        pid, fitting = (
            manager.process.child.pid,
            Limits().firewalls.limits["entries"].most // 19_000,
        )
        create(range(fitting))
        before = memory_mib(pid, "VmRSS")
        create(range(fitting, fitting + count))
        grown, started = memory_mib(pid, "VmRSS") - before, cpu_seconds(pid)
        cluster.patch("ClusterFirewall", "long0", {"metadata": {"labels": {"a": "b"}}})
        time.sleep(2)
        wait_idle(manager)
        spent = cpu_seconds(pid) - started
        report.row(
            f"{count} refused firewalls of 19,000 addresses, and then a label on another",
            f"{grown:.0f} MiB more; {spent:.2f} s of CPU",
            "under 20 MiB; under 0.5 s",
            grown < 20 and spent < 0.5,
        )
        peaks(report, manager, "the same", fitting + count)


def at_the_limits(report, size):
    """Fills the limits on entries, NodeFirewalls and members at once, headroom included.

    Below 5,000 nodes there are fewer NodeFirewalls in proportion.
    """
    limits = Limits().firewalls.limits | Limits().sets.limits
    most = {name: limit.most for name, limit in limits.items()}
    large = most["entries"] // (2 * 20_000)
    wide = most["node_firewalls"] // 5000 + 1
    first_nodes = int(size * 0.85)
    with fresh_cluster() as cluster, quietly(Replica(cluster, "firewall")) as manager:
        add_nodes(cluster, [realistic_node(number) for number in range(first_nodes)])
        for number in range(most["members"] // 10_000):
            cluster.apply(address_set(f"s{number}", addresses=ranges(10_000, 10_000 * number)))
        for number in range(large):  # one node could not hold them all
            one_node = {"matchLabels": {"kubernetes.io/hostname": f"node-{number}"}}
            for edition in range(2):  # the second is left in a rollout, so that both are held
                first = 20_000 * (2 * number + edition)
                rules = [rule(f"r{n}", sources=ranges(20, first + 20 * n)) for n in range(1000)]
                firewall = cluster_firewall(f"large{number}", *rules, nodeSelector=one_node)
                firewall["spec"]["priority"] = 200  # so that no other waits for its rollout
                if edition:
                    firewall["spec"]["rollout"] = {"steps": [1], "pause": "24h"}
                    cluster.apply(firewall)
                else:
                    apply_and_wait(cluster, firewall)
        for number in range(wide):
            apply_and_wait(cluster, cluster_firewall(f"wide{number}", *RULES))
        add_nodes(cluster, [realistic_node(number) for number in range(first_nodes, size)])
        eventually(lambda: children(cluster) == large + wide * size, timeout=600, interval=2)
        report_everywhere(cluster)
        work = f"every limit at once, with {children(cluster):,} NodeFirewalls"
        peaks(report, manager, work, large + wide)


def children(cluster):
    usages = (each["status"].get("usage", {}) for each in cluster.list("ClusterFirewall"))
    return sum(usage.get("nodeFirewalls", 0) for usage in usages)
