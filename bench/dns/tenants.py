"""What a quiet pod, the probes and the Lease notice of one heavy pod, here and with CoreDNS."""

import contextlib
import threading
import time
from dataclasses import dataclass

import requests

from bench.dns.dnsperf import percentile
from bench.dns.rig import service_name
from bench.report import memory_mib
from netsteward.process.tuning import raise_file_limit
from tests.support.config_maps import config_map
from tests.support.dns_tenants import (
    DEAD_DOMAINS,
    HeavyPod,
    QuietPod,
    dead_server,
    dead_stubs,
    running,
    wide_service,
)

SECONDS = 8
_WARM_UP = 1.5
_LEASE = (  # short enough for a stall to cost it within one row
    "--leader-elect-lease-duration=3s",
    "--leader-elect-renew-deadline=2s",
    "--leader-elect-retry-period=500ms",
)


@dataclass(frozen=True)
class Load:
    title: str
    method: str = ""
    """Of `HeavyPod`."""
    named_stubs: int = 0


LOADS = {
    "srv-tcp": Load("SRV of 1,500 endpoints on 50 connections, 64 deep", "srv_over_tcp"),
    "srv-udp": Load("SRV of 1,000 endpoints, 3,000 a second", "srv_over_udp"),
    "silent-names": Load("1,000 new names a second under a silent domain", "silent_names"),
    "silent-name": Load("One silent name, 4,000 times a second", "one_silent_name"),
    "dead-stubs": Load("Two dead stub domains, 1,000 names a second each", "dead_stubs"),
    "connections": Load("1,500 TCP connections, each opened again", "cycled_connections"),
    "named-stubs": Load("1,000 stub domains with servers by name", named_stubs=998),
    "unread": Load("900 connections that read none of their large replies", "unread_replies"),
    "huge": Load("300 new names a second with 4,000 addresses each", "huge_answers"),
    "flood": Load("Cluster names, as fast as one core can send them", "flood"),
}


def tenants(report, rig, chosen):
    raise_file_limit()
    objects = [each for count in (1000, 1500) for each in wide_service("default", count)]
    for each in objects:
        rig.cluster.create(each)
    with dead_server() as dead:
        for load in chosen:
            rig.cluster.apply(config_map("default", "tenants", dead_stubs(dead, load.named_stubs)))
            with rig.netsteward("--dns-config-map=default/tenants", *_LEASE) as replica:
                with _checking(replica) as failed:
                    pod = _quiet_pod_beside(load, replica, rig)
                measured = f"{_summary(pod, replica)}; probes and Lease: {failed or 'held'}"
            if not load.named_stubs:  # CoreDNS takes no servers by name
                with rig.coredns(stubs=dict.fromkeys(DEAD_DOMAINS, dead)) as coredns:
                    theirs = _summary(_quiet_pod_beside(load, coredns, rig), coredns)
                measured += f". CoreDNS: {theirs}"
            met = not pod.lost and not failed and max(_p99(pod)) < 20
            report.row(load.title, measured, "none lost; p99 under 20 ms", met)
    for each in objects:
        rig.cluster.delete(each["kind"], each["metadata"]["name"], "default")


def _quiet_pod_beside(load, server, rig):
    heavy = HeavyPod(server.dns_port)
    pod = QuietPod(server.dns_port, service_name(0))
    with running([getattr(heavy, load.method)] if load.method else [], 60):
        time.sleep(_WARM_UP)
        pod.ask_for(SECONDS)
    return pod


def _p99(pod):
    return [1000 * percentile(pod.seconds[tcp], 0.99) for tcp in (False, True)]


def _summary(pod, server):
    udp, tcp = _p99(pod)
    peak = memory_mib(server.process.child.pid)
    lost = f"{pod.lost} of {pod.results.total()} lost"
    return f"{lost}, p99 {udp:.1f} ms ({tcp:.1f} over TCP), {peak:.0f} MiB"


@contextlib.contextmanager
def _checking(replica):
    """Gives the set of what failed. A probe has kubelet's default of 1 s."""
    failed, done = set(), threading.Event()

    def probe():
        while not done.wait(0.5):
            for path in ("/healthz", "/readyz"):
                try:
                    replica.http(path, timeout=1).raise_for_status()
                except requests.RequestException:
                    failed.add(path)

    thread, logged = threading.Thread(target=probe), len(replica.log)
    thread.start()
    try:
        yield failed
    finally:
        done.set()
        thread.join()
    if "lost the Lease" in replica.log[logged:]:
        failed.add("Lease")
