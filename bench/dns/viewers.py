"""What `dns top` and `dns tap` cost a replica while they look."""

import subprocess
from statistics import median

from bench.dns.dnsperf import dnsperf
from bench.dns.throughput import cluster_mix
from netsteward.demo.process import free_port, netsteward
from tests.support.waiting import eventually

_ROUNDS = 5
_VIEWS = {
    "`dns top`": ["top", "--duration=5m"],
    "`dns tap`": ["tap"],
    "`dns tap`, with a filter that 30% fit": ["tap", "--name=cluster.local", "--rcode=NXDOMAIN"],
}
_RATES = {"Top rate": (), "3,000 a second": ("-Q", "3000")}


def viewers(report, rig):
    debug = f"127.0.0.1:{free_port()}"
    with rig.netsteward(f"--debug-bind-address={debug}") as replica:
        queries = cluster_mix(rig.services, 200_000)
        dnsperf(replica, queries, 1)

        def cost(options):
            return 1 / dnsperf(replica, queries, 1, *options).per_cpu_second

        def watched_cost(view, options):
            """A viewer's first second is its dearest: it starts with the budget of two more."""
            connection = f"--kubeconfig={rig.cluster.plane.kubeconfig}"
            command = netsteward("dns", *view, f"--replica={debug}", connection)
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            with subprocess.Popen(command, **quiet) as viewer:
                try:
                    eventually(lambda: replica.metric("netsteward_dns_viewers"))
                    return cost(options)
                finally:
                    viewer.kill()
                    eventually(lambda: not replica.metric("netsteward_dns_viewers"))

        added = {title: {} for title in _VIEWS}
        for rate, options in _RATES.items():
            rounds = [
                [cost(options), *(watched_cost(view, options) for view in _VIEWS.values())]
                for _ in range(_ROUNDS)
            ]
            for position, title in enumerate(_VIEWS, 1):
                added[title][rate] = median(each[position] / each[0] for each in rounds) - 1
    for title, shares in added.items():
        cells = {rate: f"{share:+.0%}" for rate, share in shares.items()}
        report.row(title, cells, "under 25%", max(shares.values()) < 0.25)
