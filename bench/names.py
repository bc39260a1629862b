"""What rules by name cost, in namespaces of its own: `python -m bench.names`, as root."""

import contextlib
import itertools
import socket
import statistics
import time

import dnslib

from api.firewall.pods import CLUSTER_SET
from bench import rows
from bench.nft import lone_agent
from bench.report import Report, cpu_seconds, memory_mib
from controllers.agent.names.saved import FILE_NAME
from tests.e2e.firewall.names import MIRRORS, PORT, mirrors
from tests.e2e.firewall.pods import POD_RANGES, Pod, add_pod_network
from tests.e2e.firewall.site import OFFICE, PASSES, connect, open_socket
from tests.support.firewall import address_set, rule
from tests.support.waiting import eventually

TO_MIRRORS = {"direction": "Egress", "ports": [PORT]}
RULES = (
    rule("mirror", "Allow", destinationNames=["mirror.example"], **TO_MIRRORS),
    rule("rest", **TO_MIRRORS),
)
TRUSTED = f"--trusted-resolvers={OFFICE[4]}"
_QUERY = bytes(dnslib.DNSRecord.question("mirror.example").pack())
_REPLY_HEADER = bytes.fromhex("8180 0001 0001 0000 0000")  # after the id
_RECORD = bytes.fromhex("c00c 0001 0001 0000001e 0004")  # before the address


class Lookups(contextlib.ExitStack):
    """A client and its resolver in one thread, which leaves a core to the agent.

    Every reply has a new address, so each needs a transaction.
    """

    def __init__(self, site):
        super().__init__()
        self._numbers = itertools.count(int(MIRRORS[4][1]))
        self._server = self.enter_context(open_socket(site.outside, OFFICE[4], socket.SOCK_DGRAM))
        self._server.bind((OFFICE[4], 53))

    def client(self, host, source=""):
        made = self.enter_context(open_socket(host, OFFICE[4], socket.SOCK_DGRAM))
        made.bind((source, 0))
        made.connect((OFFICE[4], 53))
        return made

    def ask(self, client, count=1):
        """Sends this many queries at once. Returns their addresses."""
        for number in range(count):
            client.send(number.to_bytes(2) + _QUERY[2:])
        for _ in range(count):
            query, origin = self._server.recvfrom(512)
            record = _RECORD + next(self._numbers).to_bytes(4)
            self._server.sendto(query[:2] + _REPLY_HEADER + query[12:] + record, origin)
        return [socket.inet_ntoa(client.recv(512)[-4:]) for _ in range(count)]


@contextlib.contextmanager
def node_rig():
    with lone_agent(TRUSTED) as edge, mirrors(edge.site), Lookups(edge.site) as lookups:
        yield edge, lookups, lookups.client(edge.site.node)


def first(report):
    with node_rig() as (edge, lookups, client):
        edge.enforce("names", *RULES)
        found = (lookups.ask(client)[0] for _ in range(10_000))
        outcomes = (connect(edge.site.node, each, PORT, patience=30) for each in found)
        failed = sum(each != PASSES for each in outcomes)
        # A SYN that is sent again would hide the loss of the first.
        failed += int(edge.agent.metric("netsteward_firewall_rule_packets_total", rule="rest"))
    report.row("10,000 first connections to new addresses", f"{failed} fail", "none", not failed)


def delay(report):
    def milliseconds():
        times = []
        for _ in range(5000):
            started = time.perf_counter()
            lookups.ask(client)
            times.append(1000 * (time.perf_counter() - started))
        return statistics.quantiles(times, n=100)

    with node_rig() as (edge, lookups, client):
        plain = milliseconds()
        edge.enforce("names", *RULES)
        held = milliseconds()
    median, p99 = (held[at] - plain[at] for at in (49, 98))
    measured = f"median {median:.2f} ms, p99 {p99:.2f} ms"
    report.row("what holding a reply adds", measured, "under 0.3 ms", median < 0.3)


def rate(report):
    at_once, count = 32, 64_000
    with node_rig() as (edge, lookups, client):
        edge.enforce("names", *RULES)
        pid = edge.agent.process.child.pid
        started, before = time.monotonic(), cpu_seconds(pid)
        for _ in range(count // at_once):
            lookups.ask(client, at_once)
        seconds, cpu = time.monotonic() - started, cpu_seconds(pid) - before
        held = edge.agent.metric("netsteward_firewall_dns_replies_total", result="held")
    measured = f"{held / seconds:,.0f} a second, at {1e6 * cpu / held:.0f} µs of CPU each"
    met = held == count and held / seconds >= 5000
    report.row(f"replies with a new address, {at_once} at a time", measured, "5,000", met)


def memory(report):
    """Each pod has a network namespace of its own, and looks up 250 addresses."""
    with node_rig() as (edge, lookups, _), contextlib.ExitStack() as stack:
        add_pod_network(edge.site)
        edge.cluster.apply(address_set(CLUSTER_SET, nodes={}))
        members = {"status": {"addresses": POD_RANGES}}
        edge.cluster.patch("AddressSet", CLUSTER_SET, members, subresource="status")
        pods = [Pod(edge, "default").start().report() for _ in range(200)]
        for pod in pods:
            stack.callback(pod.stop)
        edge.enforce("names", *RULES, pods={})
        failed = 0
        for pod in pods:
            client = lookups.client(pod.host)
            found = [address for _ in range(10) for address in lookups.ask(client, 25)]
            failed += sum(pod.reach(each, PORT, 0.9) != PASSES for each in (found[0], found[-1]))
        saved = edge.cluster.plane.folder / "state" / FILE_NAME
        asked = time.time()
        eventually(lambda: saved.exists() and saved.stat().st_mtime > asked)
        peak = memory_mib(edge.agent.process.child.pid)
    measured = f"{peak:.0f} MiB; {failed} of 400 connections fail"
    met = peak < 150 and not failed
    report.row("200 pods with 50,000 learned addresses", measured, "under 150 MiB", met)


ROWS = {"first": first, "delay": delay, "rate": rate, "memory": memory}

if __name__ == "__main__":
    chosen = rows.parse(__doc__, ROWS, needs=["nft"]).rows
    table = Report("names")
    for name in chosen:
        table.measure(name, ROWS[name])
