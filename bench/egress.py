"""Many egresses on one router, among unrelated Services: `python -m bench.egress`."""

import tempfile
import time
from collections import Counter, namedtuple
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench import rows
from bench.report import Report, cpu_seconds, memory_mib
from tests.support.cluster import running_cluster
from tests.support.contract import conditions
from tests.support.egress import Router, egress, port, slice_addresses, wait_for_rest
from tests.support.replica import Replica
from tests.support.waiting import eventually

LINEAR = 1.5  # the most that the cost per egress may grow from the smallest size to the largest
MEMORY_MIB = 150

Cost = namedtuple("Cost", "seconds cpu writes")


def measure(replica, work):
    """Events are left out of the writes: they are best effort, and dropped in a burst."""
    before, pid = len(wait_for_rest(replica)), replica.process.child.pid
    used, start = cpu_seconds(pid), time.monotonic()
    work()
    seconds, cpu = time.monotonic() - start, cpu_seconds(pid) - used
    writes = wait_for_rest(replica)[before:]
    return Cost(seconds, cpu, Counter(w.resource for w in writes if w.resource != "events"))


def describe(cost):
    return f"{cost.seconds:.2f} s, {cost.writes.total():,} writes"


def run_size(cluster, replica, row, size):
    namespace, router = cluster.new_namespace(), Router(cluster)
    names = [f"db-{number:05}" for number in range(size)]

    def all_ready():
        listed = cluster.list("NetworkEgress", namespace)
        return all(conditions(each).get("Ready", {}).get("status") == "True" for each in listed)

    def create_all():
        for name in names:
            cluster.create(egress(name, namespace, router, f"{name}.example.com"))
        cluster.wait_for("NetworkEgress", names[-1], namespace)
        eventually(all_ready, timeout=300, interval=0.5)

    def add_pod():
        router.set_endpoints([{"addresses": ["198.51.100.1"]}, {"addresses": ["198.51.100.2"]}])
        for name in names[-1], names[0]:
            eventually(lambda name=name: len(slice_addresses(cluster, name, namespace)) == 2)

    created = measure(replica, create_all)
    row(f"make {size:,}, until all are Ready", describe(created))
    added = measure(replica, lambda: router.add("one-more", namespace, "one-more.example.com"))
    row("add one more", describe(added))
    assert len(set(router.ports().values())) == size + 1
    row("the router gains a pod", describe(measure(replica, add_pod)))
    return created, added


def flood(report, cluster, *_):
    """One namespace asks for nearly the whole range, and then another asks for a little."""
    router, greedy, modest = Router(cluster), cluster.new_namespace(), cluster.new_namespace()
    wide = [port(f"p{number}", number) for number in range(1, 101)]
    with ThreadPoolExecutor(8) as pool:
        bodies = (egress(f"db-{n}", greedy, router, f"db-{n}.example.com", wide) for n in range(99))
        list(pool.map(cluster.create, bodies))
    start = time.monotonic()
    router.add("db", modest)
    waited = time.monotonic() - start
    work = "an egress behind another namespace's 99 of 100 ports each"
    report.row(work, f"Ready in {waited:.1f} s", "under 5 s", waited < 5)
    for number in range(5):
        router.add(f"wide-{number}", modest, f"wide-{number}.example.com", wide)


def add_unrelated_services(cluster, count):
    """With selectors, so that Kubernetes gives each a slice."""
    for number in range(count):
        metadata = {"name": f"web-{number}", "namespace": "default"}
        spec = {"selector": {"app": f"web-{number}"}, "ports": [{"port": 80}]}
        cluster.create({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec})
    eventually(lambda: len(cluster.list("EndpointSlice", "default")) >= count, 300, interval=2)


def sizes(report, cluster, replica, options):
    small, large = min(options.sizes), max(options.sizes)
    costs = {
        size: run_size(cluster, replica, report.row if size == large else report.aside, size)
        for size in options.sizes
    }
    for what, amount in (
        ("time", lambda cost: cost.seconds),
        ("CPU", lambda cost: cost.cpu),
        ("writes", lambda cost: cost.writes.total()),
    ):
        growth = (amount(costs[large][0]) / large) / (amount(costs[small][0]) / small)
        work = f"{what} per egress, at {large:,} against {small:,}"
        report.aside(work, f"{growth:.2f}x", f"linear: at most {LINEAR}x", growth <= LINEAR)
    few, many = (costs[size][1].writes.total() for size in (small, large))
    report.aside("writes for one more egress", f"{few} and {many}", "constant", many <= few)

    add_unrelated_services(cluster, options.unrelated)
    before = wait_for_rest(replica)
    replica.terminate()
    replica.start()
    passes = "controller_runtime_reconcile_total"
    eventually(lambda: replica.metric(passes, controller="egress") >= sum(costs))
    writes = len(wait_for_rest(replica)) - len(before)
    report.row("a restart with nothing changed", f"{writes} writes", "none", writes == 0)
    peak = memory_mib(replica.process.child.pid)
    work = f"peak memory of all controllers, with {options.unrelated:,} more Services"
    report.aside(work, f"{peak:.0f} MiB", f"under {MEMORY_MIB} MiB", peak < MEMORY_MIB)


ROWS = {"sizes": sizes, "flood": flood}


def main():
    options = rows.parse(
        __doc__,
        ROWS,
        sizes={"type": int, "nargs": "+", "default": [100, 1000]},
        unrelated={"type": int, "default": 5000, "help": "Services for the memory row"},
    )
    report = Report("egress")
    for name in options.rows:
        with tempfile.TemporaryDirectory() as folder, running_cluster(Path(folder)) as cluster:
            replica = Replica(cluster, "*", "--leader-elect-retry-period=200ms").start()
            try:
                report.measure(name, ROWS[name], cluster, replica, options)
            finally:
                replica.kill()


if __name__ == "__main__":
    main()
