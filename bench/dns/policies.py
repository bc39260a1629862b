"""A policy of 1,000 name rules and 50 regex rules, beside CoreDNS with the same rules."""

from statistics import median

from api.dnspolicy.spec import CLUSTER_DNS_POLICY
from bench.dns.rig import NAMESPACES, service_name, wait_until_idle
from bench.dns.throughput import WORK, Work, compare, in_turns, repeated
from tests.support.dns import ask, result
from tests.support.dns_policy import answer, policy, rewrite
from tests.support.waiting import eventually

SHORT_WATCHES = "--watch-timeout=5s"  # `cut_off_from` waits for one to end
REWRITES = {f"app{number}.example.com": service_name(number) for number in range(500)}
HOSTS = {f"host{n}.example.com": f"10.9.{n // 250}.{n % 250}" for n in range(500)}
REGEXES = {rf"^(.+)\.old{n}\.example\.$": f"{{1}}.team-{n}.svc.cluster.local" for n in range(50)}
BY_REGEX = [f"web-{number}.old{number % NAMESPACES}.example" for number in range(500)]
WORKS = (
    Work("1,050 rules: a rewritten name", repeated(*REWRITES), 4),
    Work("1,050 rules: a name rewritten by regex", repeated(*BY_REGEX), 4),
    Work("1,050 rules: a fixed answer", repeated(*HOSTS), 4),
)

_POLICY = policy(
    "bench",
    *(rewrite(to, names=name) for name, to in REWRITES.items()),
    *(answer(f"A {address}", names=name) for name, address in HOSTS.items()),
    *(rewrite(to, regex=regex) for regex, to in REGEXES.items()),
)
# Fixed answers go into `hosts`, which is CoreDNS's fastest way to give them.
_PLUGINS = [
    *(f"rewrite stop name exact {name} {to}" for name, to in REWRITES.items()),
    *(
        f"rewrite stop {{\nname regex {regex} {to}\n"
        rf"answer name ^(.+)\.team-{n}\.svc\.cluster\.local\.$ {{1}}.old{n}.example" + "\n}"
        for n, (regex, to) in enumerate(REGEXES.items())
    ),
    "hosts /dev/null {",
    *(f"{address} {name}" for name, address in HOSTS.items()),
    "fallthrough\n}",
]


def rules(report, rig):
    with (
        rig.netsteward(SHORT_WATCHES) as ruled,
        rig.netsteward(SHORT_WATCHES) as plain,
        rig.coredns(plugins="\n".join(_PLUGINS)) as coredns,
    ):
        cut_off_from(rig, plain, CLUSTER_DNS_POLICY.plural)
        rig.cluster.apply(_POLICY)
        eventually(lambda: _has(ruled))
        wait_until_idle(ruled.process)
        assert not _has(plain)
        for name in (min(REWRITES), min(HOSTS), min(BY_REGEX)):
            assert result(ask(ruled.dns_port, name)) == result(ask(coredns.dns_port, name))
        rounds = zip(*in_turns([plain, ruled], WORK["mix"], rig.services), strict=True)
        cost = median(none.per_cpu_second / many.per_cpu_second for none, many in rounds) - 1
        added = f"{cost:+.0%} CPU"
        report.row("1,050 rules: cluster names", added, "at most 10% more", cost <= 0.1)
        for work in WORKS:
            compare(report, (ruled, coredns), rig.services, work, on_page=False)
    rig.cluster.delete(CLUSTER_DNS_POLICY.name, "bench")


def _has(replica):
    return result(ask(replica.dns_port, min(HOSTS))) == ["NOERROR", HOSTS[min(HOSTS)]]


def cut_off_from(rig, replica, *resources):
    """It keeps the rules that it has, once its watches have run out."""

    def refused():
        entries = rig.cluster.audit(replica.account.user)
        return {
            it["objectRef"]["resource"] for it in entries if it["responseStatus"]["code"] == 403
        }

    replica.without(*resources)
    eventually(lambda: refused() >= set(resources), interval=1)
