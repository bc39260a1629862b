"""What knowing the pods gains and costs: a whole outside lookup, and memory."""

import contextlib
import copy
import ipaddress
import os
import uuid

import dns.message
import dns.query

from bench.dns.dnsperf import dnsperf
from bench.dns.rig import NAMESPACES, wait_until_idle
from bench.dns.throughput import ROUNDS, SECONDS, median_round, rates
from bench.report import memory_mib
from tests.support.dns_upstream import Upstream, answering
from tests.support.pods import add_pod

MANY_PODS = int(os.environ.get("PODS", 150_000))
_CLIENT = "127.0.3.1"
_PATH = "team-0.svc.cluster.local", "svc.cluster.local", "cluster.local", ""
_NAMES = [f"www{number}.example.com" for number in range(100)]


def lookup(report, rig):
    """dnsperf replays, from the pod's address, the queries that a lookup takes at each server."""
    add_pod(rig.cluster, "team-0", "client", _CLIENT)
    resolv_conf = rig.folder / "resolv.conf"
    with contextlib.ExitStack() as stack:
        upstream = stack.enter_context(Upstream(answering("600 A 192.0.2.1", "600 AAAA ::1")))
        resolv_conf.write_text(f"nameserver {upstream}\n")
        servers = [
            stack.enter_context(each)
            for each in (
                rig.netsteward(f"--dns-upstreams={resolv_conf}", "--dns-autopath"),
                rig.netsteward(f"--dns-upstreams={resolv_conf}"),
                rig.coredns(str(upstream)),
                rig.coredns(str(upstream), pods="verified", plugins="autopath @kubernetes"),
            )
        ]
        walks = [[line for name in _NAMES for line in _walk(each, name)] for each in servers]
        rounds = [
            [_lookups_per_cpu_second(*each) for each in zip(servers, walks, strict=True)]
            for _ in range(ROUNDS)
        ]
    rig.cluster.delete("Pod", "client", "team-0")
    for title, ours, theirs, target in (
        ("with autopath, against stock CoreDNS", 0, 2, 10),
        ("with autopath in both", 0, 3, None),
        ("without autopath", 1, 2, None),
    ):
        own, peer = median_round([(each[ours], each[theirs]) for each in rounds])
        counts = " and ".join(f"{len(walks[it]) / len(_NAMES):g}" for it in (ours, theirs))
        report.row(
            f"A lookup {title}: {counts} queries",
            rates(own, peer),
            f"{target}x CoreDNS" if target else "",
            target and own / peer >= target,
        )


def _walk(server, name):
    """The queries for A and AAAA, up to the name that has addresses."""
    asked = []
    for suffix in _PATH:
        queries = [(f"{name}.{suffix}", type_) for type_ in ("A", "AAAA")]
        asked += map(" ".join, queries)
        messages = (dns.message.make_query(*each) for each in queries)
        replies = [dns.query.udp(it, "127.0.0.1", 5, server.dns_port, _CLIENT) for it in messages]
        if replies[0].answer:
            assert [str(each.answer[-1][0]) for each in replies] == ["192.0.2.1", "::1"]
            return asked
    raise AssertionError(f"{name} was not found")


def _lookups_per_cpu_second(server, walk):
    run = dnsperf(server, walk * (100_000 // len(walk)), SECONDS, "-a", _CLIENT)
    lookups = run.completed * len(_NAMES) / len(walk)
    assert abs(run.codes["NOERROR"] / (2 * lookups) - 1) < 0.01, run.codes
    return lookups / run.cpu


def pods(report, rig):
    """Each pod has two addresses, and a name as long as a Deployment's."""
    add_pod(rig.cluster, "team-0", "model", "10.127.0.1")
    model = rig.cluster.get("Pod", "model", "team-0")
    rig.store(range(MANY_PODS), lambda number: [_stored_form(model, number)])
    peaks = []
    for flags in ((), ("--dns-autopath", "--dns-pods=verified")):
        with (
            rig.control_plane_on_all_cores(),
            rig.netsteward("--controllers=dns", *flags) as replica,
        ):
            wait_until_idle(replica.process)
            peaks.append(memory_mib(replica.process.child.pid))
            assert not flags or replica.metric("netsteward_watch_objects") > MANY_PODS
    added = peaks[1] - peaks[0]
    measured = f"{added:+.0f} MiB at the peak; ready in {replica.seconds_to_ready:.0f} s"
    report.row(f"Watching {MANY_PODS:,} dual-stack pods", measured, "at most 60 MiB", added <= 60)


def _stored_form(model, number):
    name, namespace = f"checkout-api-7d9f8b6c5d-{number:06x}", f"team-{number % NAMESPACES}"
    addresses = [str(ipaddress.ip_address(each) + number) for each in ("10.128.0.1", "fd00::1")]
    body = copy.deepcopy(model)
    del body["metadata"]["resourceVersion"]
    body["metadata"] |= {"name": name, "namespace": namespace, "uid": str(uuid.uuid4())}
    body["status"] |= {"podIP": addresses[0], "podIPs": [{"ip": each} for each in addresses]}
    return f"/registry/pods/{namespace}/{name}", body
