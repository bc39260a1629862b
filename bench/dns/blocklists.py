"""Policies of 20,000 blocked domains each, up to and past what a cluster holds."""

import random
import string
import time

from api.dnspolicy.spec import CLUSTER_DNS_POLICY
from bench.dns.rig import wait_until_idle
from bench.report import memory_mib
from tests.support.contract import conditions
from tests.support.dns import ask, result
from tests.support.dns_policy import answer, policy
from tests.support.waiting import eventually

DOMAINS = 20_000
_KIND = CLUSTER_DNS_POLICY.name


def domains_of(number, edition=0):
    """Random, and so harder to compress than real ones."""
    chance = random.Random(f"{number} {edition}")
    labels = ("".join(chance.choices(string.ascii_lowercase, k=14)) for _ in range(DOMAINS))
    return [f"{label}.{chance.choice(('com', 'net', 'org', 'io', 'info'))}" for label in labels]


def blocklist(number, edition=0):
    domains = domains_of(number, edition)
    rules = (answer(rcode="NXDOMAIN", domains=domains[half::2]) for half in (0, 1))
    return policy(f"blocked-{number:03}", *rules)


def blocklists(report, rig):
    with rig.netsteward() as replica:
        empty = memory_mib(replica.process.child.pid)
    made = 0
    for count in (50, 80, 200):
        for number in range(made, made := count):
            rig.cluster.create(blocklist(number))
        with rig.netsteward():  # so that each has its status
            accepted = sum(_is_accepted(rig, number) for number in range(count))
        with rig.netsteward() as replica:
            assert result(ask(replica.dns_port, domains_of(0)[-1])) == ["NXDOMAIN"]
            peak = memory_mib(replica.process.child.pid)
            measured = f"{peak - empty:.0f} MiB more; ready in {replica.seconds_to_ready:.1f} s"
            work = f"{count} policies of {DOMAINS:,} domains, {accepted} accepted"
            report.row(work, measured, "within the limit of 1 GiB", peak < 1024)
            if count == 50:
                report.row("An edit of one of 50", f"in force in {_edit(rig, replica):.1f} s")
    rig.cluster.request("DELETE", rig.cluster.path(_KIND))


def _is_accepted(rig, number):
    def settled():
        found = conditions(rig.cluster.get(_KIND, f"blocked-{number:03}")).get("Ready", {})
        return found.get("status") in ("True", "False") and found["status"]

    return eventually(settled, timeout=300, interval=1) == "True"


def _edit(rig, replica):
    name = domains_of(1, edition=1)[0]
    rig.cluster.apply(blocklist(1, edition=1))
    started = time.monotonic()
    eventually(lambda: result(ask(replica.dns_port, name)) == ["NXDOMAIN"])
    seconds = time.monotonic() - started
    wait_until_idle(replica.process)
    return seconds
