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

SECONDS = 4  # with the warm-up, longer than a query waits for a silent upstream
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


LOADS = (
    Load("SRV of 1,500 endpoints on 50 connections, 64 deep", "srv_over_tcp"),
    Load("SRV of 1,000 endpoints, 3,000 a second", "srv_over_udp"),
    Load("1,000 new names a second under a silent domain", "silent_names"),
    Load("One silent name, 4,000 times a second", "one_silent_name"),
    Load("Two dead stub domains, 1,000 names a second each", "dead_stubs"),
    Load("1,500 TCP connections, each opened again", "cycled_connections"),
    Load("900 connections that read none of their large replies", "unread_replies"),
    Load("300 new names a second with 4,000 addresses each", "huge_answers"),
    Load("Cluster names, as fast as one core can send them", "flood"),
    Load("No load, but 1,000 stub domains with servers by name", named_stubs=998),
)


def tenants(report, rig):
    raise_file_limit()
    objects = [each for count in (1000, 1500) for each in wide_service("default", count)]
    for each in objects:
        rig.cluster.create(each)
    with dead_server() as dead:
        for load in LOADS:
            rig.cluster.apply(config_map("default", "tenants", dead_stubs(dead, load.named_stubs)))
            with rig.netsteward("--dns-config-map=default/tenants", *_LEASE) as replica:
                with _checking(replica) as failed:
                    pod = _quiet_pod_beside(load, replica, rig)
                udp, tcp = (1000 * percentile(pod.seconds[each], 0.99) for each in (False, True))
                cells = {"Lost": ", ".join([str(pod.lost), *failed])}
                cells["p99, ms"], peaks = f"{max(udp, tcp):.0f}", {"netsteward": _peak(replica)}
            if not load.named_stubs:  # CoreDNS takes no servers by name
                with rig.coredns(stubs=dict.fromkeys(DEAD_DOMAINS, dead)) as coredns:
                    cells["CoreDNS loses"] = str(_quiet_pod_beside(load, coredns, rig).lost)
                    peaks["CoreDNS"] = _peak(coredns)
            met = not pod.lost and not failed and max(udp, tcp) < 20
            report.row(load.title, cells, "none lost; p99 under 20 ms", met)
            report.aside("Peak memory", peaks)
    for each in objects:
        rig.cluster.delete(each["kind"], each["metadata"]["name"], "default")


def _quiet_pod_beside(load, server, rig):
    heavy = HeavyPod(server.dns_port)
    pod = QuietPod(server.dns_port, service_name(0))
    with running([getattr(heavy, load.method)] if load.method else [], 60):
        time.sleep(_WARM_UP)
        pod.ask_for(SECONDS)
    return pod


def _peak(server):
    return f"{memory_mib(server.process.child.pid):.0f} MiB"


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
