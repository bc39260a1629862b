"""A replica's memory and CPU, against the Deployment's resources: `python -m bench.footprint`."""

import socket
import time

import dns.message

from bench import rows
from bench.dns.rig import Rig, service_name
from bench.report import Report, cpu_seconds, memory_mib
from netsteward.install.workload import RESOURCES
from tests.support.firewall import cluster_firewall, node, rule

CPU_REQUEST = int(RESOURCES["requests"]["cpu"].removesuffix("m"))
MEMORY_REQUEST = int(RESOURCES["requests"]["memory"].removesuffix("Mi"))
MEMORY_LIMIT = int(RESOURCES["limits"]["memory"].removesuffix("Gi")) * 1024
NODES, QUERIES_A_SECOND, SECONDS = 500, 1000, 10


def ask(port, queries):
    """One at a time and evenly spaced, which costs the most: the replica wakes for each."""
    with socket.socket(type=socket.SOCK_DGRAM) as client:
        client.settimeout(5)
        client.connect(("127.0.0.1", port))
        start = time.monotonic()
        for number in range(QUERIES_A_SECOND * SECONDS):
            time.sleep(max(0, start + number / QUERIES_A_SECOND - time.monotonic()))
            client.send(queries[number % len(queries)])
            assert client.recv(512)[3] & 0xF == 0, "not NOERROR"


def millicores(pid, work):
    used, start = cpu_seconds(pid), time.monotonic()
    work()
    return 1000 * (cpu_seconds(pid) - used) / (time.monotonic() - start)


def against_requests(report, rig):
    rig.grow_to(5000)
    queries = [dns.message.make_query(service_name(n), "A").to_wire() for n in range(rig.services)]
    with rig.netsteward() as replica:
        pid = replica.process.child.pid
        for work, action in (
            ("at rest", lambda: time.sleep(SECONDS)),
            (f"at {QUERIES_A_SECOND:,} queries a second", lambda: ask(replica.dns_port, queries)),
        ):
            used = millicores(pid, action)
            report.row(
                f"CPU {work}", f"{used:.0f}m", f"the request, {CPU_REQUEST}m", used <= CPU_REQUEST
            )
        memory_row(report, rig, replica, "request", MEMORY_REQUEST)


def against_limit(report, rig):
    rig.grow_to(50_000)
    with rig.netsteward() as replica:
        memory_row(report, rig, replica, "limit", MEMORY_LIMIT)


def memory_row(report, rig, replica, bound, mib):
    rig.cluster.create(cluster_firewall(bound, rule(ports=[23])))
    rig.cluster.wait_for("ClusterFirewall", bound)
    peak = memory_mib(replica.process.child.pid)
    work = f"peak memory, {rig.services:,} Services and a firewall over {NODES} nodes"
    report.aside(work, f"{peak:.0f} MiB", f"the {bound}, {mib} MiB", peak <= mib)


def main():
    parts = {"requests": against_requests, "limit": against_limit}
    names = rows.parse(__doc__, parts).rows
    report = Report("footprint")
    with Rig() as rig:
        for number in range(NODES):
            rig.cluster.create(node(f"node-{number}"))
        for name in names:
            report.measure(name, parts[name], rig)


if __name__ == "__main__":
    main()
