"""Two real replicas. The harsher faults are in tests/integration/faults."""

import operator
import re
import signal
from pathlib import Path

import pytest
import requests

from tests.support.proxy import Proxy
from tests.support.replica import Replica
from tests.support.waiting import eventually

MICRO_TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z"


@pytest.fixture
def pair(cluster, namespace, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2] / "support" / "signals"))
    flags = "--leader-elect-retry-period=200ms", "--leader-elect-lease-duration=1h"
    with Replica(cluster, "firewall", *flags, namespace=namespace) as first:
        eventually(first.is_leader)
        with Replica(cluster, "firewall", *flags, namespace=namespace) as second:
            yield first, second


def test_one_replica_leads_and_hands_over_on_sigterm(cluster, namespace, pair):
    first, second = pair
    before = cluster.get("Lease", "netsteward", namespace)["spec"]
    assert (before["leaseDurationSeconds"], before["leaseTransitions"]) == (3600, 0)
    assert re.fullmatch(MICRO_TIME, before["acquireTime"])
    cluster.patch("Lease", "netsteward", {"metadata": {"labels": {"kept": "yes"}}}, namespace)
    first.wait_for_renewals(5)
    assert not second.is_leader()
    assert second.writes(ignore=()) == []
    assert {entry["objectRef"]["resource"] for entry in cluster.audit(second.account.user)} == {
        "leases"
    }, "a follower watches nothing that only the leader needs"

    assert first.terminate() == 0
    eventually(second.is_leader)  # the Lease lasts an hour, so it must have been released
    lease = cluster.get("Lease", "netsteward", namespace)
    assert lease["spec"]["holderIdentity"] not in ("", before["holderIdentity"])
    assert lease["spec"]["leaseTransitions"] == 1
    assert lease["spec"]["acquireTime"] > before["acquireTime"]
    assert lease["metadata"]["labels"] == {"kept": "yes"}


def test_the_lease_is_renewed_on_a_connection_that_no_list_or_watch_takes(cluster):
    replica = Replica(cluster, "firewall", "--leader-elect-retry-period=200ms")
    with Proxy(cluster.plane) as proxy:
        replica.account.kubeconfig(proxy.server)
        with replica:
            eventually(lambda: "[+]firewall ok" in replica.http("/readyz?verbose").text)
            replica.wait_for_renewals(2)
    is_write = re.compile("(POST|PUT) .*/leases").match
    used = [line for it in proxy.by_connection.values() if any(map(is_write, it)) for line in it]
    assert used and all("/leases" in line and "watch" not in line for line in used)


def test_without_election_no_lease_is_touched(cluster):
    with Replica(cluster, "firewall", "--leader-elect=false") as replica:
        eventually(lambda: "[+]firewall ok" in replica.http("/readyz?verbose").text)
        assert replica.http("/healthz").text == "ok"
        assert replica.terminate() == 0
    assert cluster.list("Lease", replica.namespace) == []


def test_a_step_of_the_wall_clock_changes_nothing(cluster, namespace, pair):
    def lease():
        return cluster.get("Lease", "netsteward", namespace)["spec"]

    first, second = pair
    before = lease()
    for number, written in ((signal.SIGUSR1, operator.gt), (signal.SIGUSR2, operator.lt)):
        for replica in pair:
            replica.process.child.send_signal(number)
        first.wait_for_renewals(5)
        assert written(lease()["renewTime"][:10], before["renewTime"][:10])
        assert lease()["acquireTime"] == before["acquireTime"]
        assert first.is_leader()
        assert not second.is_leader()


def test_a_wedged_loop_fails_the_liveness_probe(pair):
    wedged, _ = pair
    assert wedged.http("/healthz").ok
    wedged.process.child.send_signal(signal.SIGALRM)
    with pytest.raises(requests.Timeout):
        eventually(lambda: not wedged.http("/healthz", timeout=1).ok)
