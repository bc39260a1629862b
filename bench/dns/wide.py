"""What 50 headless Services of 500 endpoints and 100 ports cost a replica, and CoreDNS."""

import time

from bench.dns.dnsperf import dnsperf
from bench.dns.rig import wait_until_idle
from bench.report import memory_mib
from tests.support.dns import ask, code, endpoint, endpoint_slice, headless, service
from tests.support.waiting import eventually

_SERVICES, _SLICES, _PORTS = 50, 5, 100


def _objects(namespace):
    ports = [{"name": f"p{number}", "port": 1000 + number} for number in range(_PORTS)]
    for number in range(_SERVICES):
        name = f"wide-{number}"
        yield headless(namespace, name)
        for part in range(_SLICES):
            endpoints = [endpoint(f"10.{150 + number}.{part}.{last}") for last in range(100)]
            yield endpoint_slice(namespace, f"{name}-{part}", name, endpoints, ports)


def wide(report, rig):
    namespace = rig.cluster.new_namespace()
    zone = f"{namespace}.svc.cluster.local"
    with rig.netsteward() as replica, rig.coredns() as coredns:
        servers = replica, coredns

        def memory():
            for server in servers:
                wait_until_idle(server.process)
            return [memory_mib(server.process.child.pid, "VmRSS") for server in servers]

        def row(work, now):
            ours, theirs = (after - start for after, start in zip(now, before, strict=True))
            report.row(work, f"+{ours:.0f} MiB; CoreDNS +{theirs:.0f} MiB", "under 50", ours < 50)

        before = memory()
        for each in _objects(namespace):
            rig.cluster.create(each)
        rig.cluster.create(service(namespace, "next"))
        created = time.monotonic()
        eventually(lambda: code(ask(replica.dns_port, f"next.{zone}")) == "NOERROR", interval=0.002)
        report.aside("A Service made just after them", f"{time.monotonic() - created:.3f} s late")
        row("50 Services of 500 endpoints and 100 ports", memory())
        names = [f"_p{p}._tcp.wide-{n}.{zone} SRV" for n in range(_SERVICES) for p in range(_PORTS)]
        for server in servers:
            dnsperf(server, names, 60, "-q", "4")
        row("The same, once every port's SRV was asked for", memory())
    for kind in ("Service", "EndpointSlice"):  # no controller would empty a deleted namespace
        rig.cluster.delete(kind, None, namespace)
