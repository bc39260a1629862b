"""A million blocked domains in 50 policies, beside an Unbound with the same list."""

import contextlib
import copy
import functools
import random
import string
import time
import uuid
from types import SimpleNamespace

from api.dnspolicy.spec import CLUSTER_DNS_POLICY
from bench.dns.dnsperf import dnsperf
from bench.dns.rig import wait_until_idle
from bench.dns.throughput import checked, cluster_mix
from bench.report import memory_mib
from netsteward.demo.process import free_port
from tests.support import dns_tls
from tests.support.contract import conditions
from tests.support.dns import ask, result
from tests.support.dns_policy import answer, policy
from tests.support.waiting import eventually

POLICIES, DOMAINS = 50, 20_000
EDITS, RATE = 3, 1000
_TOO_MANY = 200
_LONGEST = 120  # seconds for all edits
_KIND = CLUSTER_DNS_POLICY.name


@functools.lru_cache(POLICIES)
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
    """Memory is what the list adds to the peak: the worse of a first and a restarted leader."""
    domains = [each for number in range(POLICIES) for each in domains_of(number)]
    with _unbound(rig, []) as bare, _unbound(rig, domains) as unbound:
        _check_exact(unbound, domains)
        theirs = _peak(unbound) - _peak(bare)
    with rig.netsteward() as first:
        _check_exact(first, [])
        empty = _peak(first)
        assert _accepted(rig, POLICIES) == POLICIES
        written = _peak(first)
    with rig.netsteward() as replica:
        _check_exact(replica, domains)
        _edits(report, rig, replica)
        ours = max(written, _peak(replica)) - empty
    rig.cluster.request("DELETE", rig.cluster.path(_KIND))
    work = f"{len(domains):,} blocked domains"
    measured = f"**{ours / theirs:.2f}x**: {ours:.0f} against {theirs:.0f} MiB more"
    report.row(f"{work}: memory", measured, "a quarter of Unbound's", ours <= theirs / 4)
    ours, theirs = replica.seconds_to_ready, unbound.seconds_to_ready
    measured = f"**{ours / theirs:.2f}x**: {ours:.1f} against {theirs:.1f} s"
    report.row(f"{work}: start", measured, "three times Unbound's", ours <= 3 * theirs)


def overfull(report, rig):
    """More policies than a cluster accepts. Those that are held back take memory too."""
    with rig.netsteward() as replica:
        accepted, peak = _accepted(rig, _TOO_MANY), _peak(replica)
    rig.cluster.request("DELETE", rig.cluster.path(_KIND))
    work = f"{_TOO_MANY} policies of {DOMAINS:,} domains, {accepted} accepted"
    report.row(work, f"{peak:.0f} MiB", "within the limit of 1 GiB", peak < 1024)


@contextlib.contextmanager
def _unbound(rig, domains):
    port, blocked = free_port(), [f'local-zone: "{each}." always_nxdomain' for each in domains]
    (listed := rig.folder / f"blocked-{port}.conf").write_text("\n".join(blocked))
    options = {"forward_to": rig.upstream, "prefix": rig.pinned, "include": listed}
    started = time.monotonic()
    with dns_tls.unbound(rig.folder, port, **options) as process:
        ask(port, "first.example", timeout=120)  # it listens before it has read its zones
        seconds = time.monotonic() - started
        yield SimpleNamespace(process=process, dns_port=port, seconds_to_ready=seconds)


def _peak(server):
    return memory_mib(server.process.child.pid)


def _check_exact(server, domains):
    """Names of every policy are blocked, and none of those that differ from them by a letter."""
    listed = domains[::499]
    others = [f"0{each[1:]}" for each in listed or domains_of(0)[::10]]
    queries = [f"{name} A" for name in (*listed, *others)]
    codes = dnsperf(server, queries, 60).codes
    assert (codes.get("NXDOMAIN", 0), codes["NOERROR"]) == (len(listed), len(others)), codes


def _accepted(rig, count):
    """Adds the policies at once, without a status, and counts those that become Ready."""
    model = rig.cluster.create(blocklist(0), dryRun="All")

    def stored_forms(number):
        body = copy.deepcopy(model)
        body["metadata"] |= {"name": (name := f"blocked-{number:03}"), "uid": str(uuid.uuid4())}
        for half, rule in enumerate(body["spec"]["rules"]):
            rule["match"]["domains"] = domains_of(number)[half::2]
        yield f"/registry/{CLUSTER_DNS_POLICY.group}/{CLUSTER_DNS_POLICY.plural}/{name}", body

    rig.store(range(count), stored_forms, per_transaction=1)
    with rig.control_plane_on_all_cores():
        return sum(_is_accepted(rig, number) for number in range(count))


def _is_accepted(rig, number):
    def settled():
        found = rig.cluster.get(_KIND, f"blocked-{number:03}")
        if found.get("status", {}).get("observedGeneration") != found["metadata"]["generation"]:
            return None
        return next((it for it in ("Ready", "Stalled") if _is_true(found, it)), None)

    return eventually(settled, timeout=300, interval=0.5) == "Ready"


def _is_true(found, condition):
    return conditions(found).get(condition, {}).get("status") == "True"


def _edits(report, rig, replica):
    """Each edit replaces all domains of a policy. Queries run until the leader has reported it."""
    bodies, waits = [blocklist(1, edition) for edition in range(1, 1 + EDITS)], []

    def edit():
        for body in bodies:
            name = body["spec"]["rules"][0]["match"]["domains"][0]
            rig.cluster.patch(_KIND, body["metadata"]["name"], {"spec": body["spec"]})
            written = time.monotonic()
            while result(ask(replica.dns_port, name)) != ["NXDOMAIN"]:
                assert time.monotonic() < written + 60, "the edit did not come into force"
                time.sleep(0.01)
            waits.append(time.monotonic() - written)
            assert _is_accepted(rig, 1)

    wait_until_idle(rig.cluster.plane.processes["kube-apiserver"])
    queries, options = cluster_mix(rig.services, RATE * _LONGEST), ("-Q", str(RATE), "-v")
    run = checked(dnsperf(replica, queries, _LONGEST, *options, during=edit), 0.3)
    wait, worst = max(waits), 1000 * max(run.latencies)
    report.row("An edit of one policy: in force", f"{wait:.2f} s", "within 1 s", wait <= 1)
    work, measured = "The slowest query meanwhile", f"{worst:.0f} ms; {run.lost} lost"
    report.row(work, measured, "20 ms; none lost", worst <= 20 and not run.lost)
