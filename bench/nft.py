"""How fast rules reach the kernel, in namespaces of its own: `python -m bench.nft`, as root."""

import contextlib
import json
import random
import shutil
import socket
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from ipaddress import ip_address, ip_network

from api.firewall.addressset import ADDRESS_SET_CRD
from api.firewall.node import NODE_FIREWALL_CRD
from bench import rows
from bench.fanout import fresh_cluster, quietly
from bench.report import Report, cpu_seconds, memory_mib
from dataplane.nft.compile import render
from dataplane.nft.model.failsafes import Failsafes
from dataplane.nft.netlink import changes, kernel
from tests.e2e.firewall.agent import Agent, api_on_the_outside
from tests.e2e.firewall.edge import Edge
from tests.e2e.firewall.site import NODE, OFFICE, Site, open_socket
from tests.support.firewall import address_set, cluster_firewall, firewall, node, rule
from tests.support.netns import Host
from tests.support.replica import Replica

ROUNDS = 5
REST_SECONDS = 45
IDLE_SECONDS = 12  # by then the manager has stopped kopf, as it has when a person comes along


def thousand_rules(families, seed=1):
    """Their ranges do not merge. `families(n)` gives the family of each in the nth rule."""
    chance = random.Random(seed)

    def address(family):
        if family == 4:
            return str(ip_network((chance.getrandbits(28) << 4, 28)))
        return str(ip_network((0x2001_0DB8 << 96 | chance.getrandbits(32) << 64, 64)))

    return [
        rule(f"r{n}", ports=[10000 + n], sources=list(map(address, families(n))))
        for n in range(1000)
    ]


def load(report):
    shapes = {
        "each of one family": lambda n: [6 if n % 4 == 0 else 4] * 10,
        "each of both families": lambda _: [4] * 7 + [6] * 3,
    }
    for shape, families in shapes.items():
        rules, times = thousand_rules(families), []
        with Host() as host, host.entered():
            for _ in range(ROUNDS):  # all but the first replace a table of this size
                started = time.monotonic()
                section = render.section(render.section_key("large"), firewall("large", *rules))
                messages = changes.replacement(render.table([section], Failsafes()), {})
                kernel.commit(messages)
                times.append(time.monotonic() - started)
        summarise(report, f"load 1,000 rules, {shape}", times)


def until_dropped(site, cluster, name, port):
    """Seconds from the start of `kubectl apply` to the first datagram that does not arrive."""
    with (
        open_socket(site.node, NODE[4], socket.SOCK_DGRAM) as receiver,
        open_socket(site.outside, NODE[4], socket.SOCK_DGRAM) as sender,
        ThreadPoolExecutor() as pool,
    ):
        receiver.bind((NODE[4], port))
        receiver.settimeout(0.5)
        manifest = json.dumps(cluster_firewall(name, rule(protocol="UDP", ports=[port])))
        started = time.monotonic()
        applied = pool.submit(cluster.kubectl, "apply", "--filename=-", stdin=manifest)
        while (sent := time.monotonic()) < started + 30:
            sender.sendto(b"open?", (NODE[4], port))
            try:
                receiver.recv(100)
            except TimeoutError:
                break
            time.sleep(0.002)
        applied.result()
    return sent - started


def latency(report):
    with fresh_cluster() as cluster, Site() as site, api_on_the_outside(site, cluster):
        cluster.create(node("edge"))
        with quietly(Replica(cluster, "firewall")), quietly(Agent(cluster, site, "edge")):
            cluster.kubectl("get", "clusterfirewalls")  # fills kubectl's cache of the API's kinds
            time.sleep(3)  # the API server holds a create for 2 s while its CRD is that new
            created = [until_dropped(site, cluster, "first", 5000)]
            edited = [until_dropped(site, cluster, "first", 5001 + n) for n in range(ROUNDS)]
            for number in range(2):
                time.sleep(IDLE_SECONDS)
                created.append(until_dropped(site, cluster, f"new-{number}", 6000 + number))
    summarise(report, "`kubectl apply` of an edit, to the first dropped packet", edited)
    summarise(report, "the same for a new firewall", created)


@contextlib.contextmanager
def lone_agent(*flags):
    with fresh_cluster() as cluster, contextlib.redirect_stdout(sys.stderr):
        cluster.install_crds(crd.definition() for crd in (NODE_FIREWALL_CRD, ADDRESS_SET_CRD))
        with Edge(cluster, f"--state-dir={cluster.plane.folder / 'state'}", *flags) as edge:
            yield edge


def largest(seed):
    """1,000 rules and 20,000 entries, with no two lists alike."""
    return thousand_rules(lambda _: [4] * 12 + [6] * 7, seed)


def node_limit(report):
    """An agent starts on an empty kernel, with its NodeFirewalls waiting."""
    measured = []
    with lone_agent() as edge:
        for count in (1, 2, 5):
            edge.agent.kill()
            edge.site.node.nft("flush ruleset")
            shutil.rmtree(edge.cluster.plane.folder / "state")
            for number in range(count):
                edge.write(f"large{number}", *largest(number))
            edge.agent.start()
            pid = edge.agent.process.child.pid
            assert "limit" not in edge.agent.log
            measured.append((count, cpu_seconds(pid), memory_mib(pid)))
        edge.write("more", *largest(5))
        started = time.monotonic()
        edge.wait_for("more", type="Stalled", reason="TooLarge")
        refused = time.monotonic() - started
    for count, seconds, peak in measured:
        work = f"start and load {count} of the largest firewalls"
        report.row(
            work, f"{seconds:.1f} s of CPU, {peak:.0f} MiB", "under 512 MiB", peak < 512, count == 5
        )
    report.aside("refuse a sixth", f"{refused:.2f} s")


def rest(report):
    measured = {}
    with lone_agent() as edge:
        edge.enforce("large", *largest(0))
        for neighbour in ("alone", "while another table changes each second"):
            before = cpu_seconds(edge.agent.process.child.pid)
            for _ in range(REST_SECONDS):
                if neighbour != "alone":
                    edge.site.node.nft("add table ip other; delete table ip other")
                time.sleep(1)
            measured[neighbour] = (
                cpu_seconds(edge.agent.process.child.pid) - before
            ) / REST_SECONDS
    for neighbour, share in measured.items():
        work = f"CPU at rest with the largest firewall, {neighbour}"
        report.row(work, f"{1000 * share:.1f}m", "under 10m", share < 0.01)


def until_allowed(edge, addresses):
    """Seconds from the reply to a write of the set, to the first datagram that it lets in."""
    with (
        open_socket(edge.site.node, NODE[4], socket.SOCK_DGRAM) as receiver,
        open_socket(edge.site.outside, NODE[4], socket.SOCK_DGRAM) as sender,
    ):
        receiver.bind((NODE[4], 5000))
        receiver.settimeout(0.002)
        sender.bind((OFFICE[4], 0))
        change = {"status": {"addresses": [*addresses, OFFICE[4]]}}
        edge.cluster.patch("AddressSet", "nodes", change, subresource="status")
        started = time.monotonic()
        while time.monotonic() < started + 30:
            sender.sendto(b"open?", (NODE[4], 5000))
            with contextlib.suppress(TimeoutError):
                receiver.recv(100)
                break
    return time.monotonic() - started


def changed_set(report):
    def addresses(seed):
        hosts = random.Random(seed).sample(range(1 << 23), 4999)
        return [str(ip_address(0x0A000000 + 2 * host)) for host in hosts]

    def resolve(members):
        change = {"status": {"addresses": members}}
        edge.cluster.patch("AddressSet", "nodes", change, subresource="status")
        time.sleep(1)

    times = {"one is new": [], "all are new": []}
    with lone_agent() as edge:
        edge.cluster.apply(address_set("nodes", nodes={}))
        resolve(addresses(0))
        allow = rule("nodes", "Allow", "UDP", sourceSets=["nodes"])
        edge.enforce("base", allow, rule("rest", protocol="UDP"))
        for seed in range(ROUNDS):
            for what, new in zip(times, (addresses(0), addresses(seed + 1)), strict=True):
                resolve(addresses(0))
                times[what].append(until_allowed(edge, new))
    for what, each in times.items():
        summarise(report, f"change a set of 5,000 addresses: {what}", each, target=0.2)


def summarise(report, work, times, target=1):
    measured = f"median {statistics.median(times):.2f} s, worst {max(times):.2f} s"
    report.row(work, measured, f"under {target} s", max(times) < target)


ROWS = {"load": load, "latency": latency, "limit": node_limit, "rest": rest, "set": changed_set}

if __name__ == "__main__":
    names = rows.parse(__doc__, ROWS, needs=["nft"]).rows
    table = Report("nft")
    for chosen in names:
        table.measure(chosen, ROWS[chosen])
