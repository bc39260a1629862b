"""5,000 Ingress hosts and 500 teams' policies, beside a replica that has neither."""

import uuid
from statistics import median

from api.dnspolicy.spec import CLUSTER_DNS_POLICY, DNS_POLICY
from bench.dns.dnsperf import dnsperf
from bench.dns.policies import SHORT_WATCHES, cut_off_from
from bench.dns.rig import NAMESPACES, service_name, wait_until_idle
from bench.dns.throughput import ROUNDS, SECONDS, WORK, checked, in_turns, repeated
from bench.report import memory_mib
from tests.support.dns import ask, result
from tests.support.dns_discovery import create_with_status, discover, ingress
from tests.support.dns_policy import answer, policy, rewrite
from tests.support.waiting import eventually

HOSTS = [f"app-{number}.apps.example.com" for number in range(5000)]
TEAMS = 500
_BALANCER, _OWN = "192.0.2.80", "192.0.2.81"


def discovery(report, rig):
    with rig.netsteward(SHORT_WATCHES) as ruled, rig.netsteward(SHORT_WATCHES) as plain:
        cut_off_from(rig, plain, CLUSTER_DNS_POLICY.plural, DNS_POLICY.plural)
        before = _memory_under_load(ruled, rig)
        _add_ingresses(rig)
        _add_teams(rig)
        rig.cluster.apply(policy("bench", discover("Ingress", domains="apps.example.com")))
        last = f"db.own-{TEAMS - 1}.example.com"
        eventually(
            lambda: _has(ruled, HOSTS[-1], _BALANCER) and _has(ruled, last, _OWN), timeout=180
        )
        wait_until_idle(ruled.process)
        assert not (_has(plain, HOSTS[-1], _BALANCER) or _has(plain, last, _OWN))
        title = f"{len(HOSTS):,} Ingress hosts and {TEAMS} teams"

        rounds = zip(*in_turns([plain, ruled], WORK["mix"], rig.services), strict=True)
        cost = median(none.per_cpu_second / many.per_cpu_second for none, many in rounds) - 1
        report.row(f"{title}: cluster names", f"{cost:+.1%} CPU", "at most 10% more", cost <= 0.1)

        services = [service_name(number) for number in range(len(HOSTS))]
        dnsperf(ruled, repeated(*HOSTS)(0), 3)  # the first query for each takes the general path
        ratios = [_rate(ruled, services) / _rate(ruled, HOSTS) for _ in range(1 + ROUNDS)]
        cost = median(ratios[1:]) - 1
        report.row(
            "The same: a host against a Service",
            f"{cost:+.1%} CPU",
            "no more than a Service",
            cost <= 0,
        )

        growth = _memory_under_load(ruled, rig) - before
        report.row("The same: memory", f"{growth:+.0f} MiB", "under 40 MiB", growth < 40)
    rig.cluster.delete(CLUSTER_DNS_POLICY.name, "bench")
    for number in range(TEAMS):
        rig.cluster.delete(DNS_POLICY.name, "own", f"own-{number}")


def _has(replica, name, address):
    return result(ask(replica.dns_port, name)) == ["NOERROR", address]


def _rate(replica, names):
    return checked(dnsperf(replica, repeated(*names)(0), SECONDS), 0).per_cpu_second


def _memory_under_load(replica, rig):
    in_turns([replica], WORK["mix"], rig.services)
    return memory_mib(replica.process.child.pid, "VmRSS")


def _add_ingresses(rig):
    model = create_with_status(rig.cluster, ingress("default/model", "model.example", _BALANCER))
    del model["metadata"]["resourceVersion"]

    def stored_forms(number):
        name, namespace = f"app-{number}", f"team-{number % NAMESPACES}"
        own = {"name": name, "namespace": namespace, "uid": str(uuid.uuid4())}
        body = {"metadata": model["metadata"] | own, "spec": {"rules": [{"host": HOSTS[number]}]}}
        yield f"/registry/ingress/{namespace}/{name}", model | body

    rig.store(range(len(HOSTS)), stored_forms)


def _add_teams(rig):
    """Each has a domain, a name in it for everyone, and a name outside it for its own pods."""
    for number in range(TEAMS):
        namespace, domain = f"own-{number}", f"own-{number}.example.com"
        metadata = {"name": namespace, "annotations": {"netsteward.dev/dns-domains": domain}}
        rig.cluster.create({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
        rules = (
            answer(f"A {_OWN}", names=f"db.{domain}"),
            rewrite(service_name(number), names="api.vendor.example"),
        )
        own = policy("own", *rules) | DNS_POLICY.type_meta
        own["metadata"]["namespace"] = namespace
        rig.cluster.create(own)
