"""Peak memory beside CoreDNS, in a pod and with a kubeconfig, after the same queries."""

from functools import partial

from bench.dns.dnsperf import dnsperf
from bench.dns.throughput import checked, cluster_mix, uncached
from bench.report import memory_mib

_QUERIES = 60_000  # enough to ask for each Service several times
_OUTSIDE_NAMES = 15_000  # more than either cache holds


def peak(report, rig):
    loads = {
        "Peak memory, after queries for all Services": (cluster_mix(rig.services, _QUERIES), 0.3),
        "The same with a full cache": (uncached(rig.services, _OUTSIDE_NAMES), 0),
    }

    def peaks(start):
        with start() as server:
            for queries, nxdomain in loads.values():
                checked(dnsperf(server, queries, 60), nxdomain)
                yield memory_mib(server.process.child.pid)

    servers = rig.netsteward, partial(rig.netsteward, kubeconfig=True), rig.coredns
    for work, *ours, theirs in zip(loads, *(list(peaks(each)) for each in servers), strict=True):
        in_a_pod, with_kubeconfig = (f"{each:.0f} MiB, **{each / theirs:.2f}x**" for each in ours)
        measured = f"{in_a_pod}; with a kubeconfig {with_kubeconfig}; CoreDNS {theirs:.0f} MiB"
        report.row(work, measured, "no more than CoreDNS", max(ours) <= theirs)
