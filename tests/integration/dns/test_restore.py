"""After a restore of etcd, a policy's generations come round again with other content."""

import signal

import pytest

from api.dnspolicy.spec import CLUSTER_DNS_POLICY
from tests.support import etcd
from tests.support.dns import ask, result
from tests.support.dns_policy import answer, policy
from tests.support.replica import Replica
from tests.support.waiting import eventually

pytestmark = pytest.mark.own_cluster


def test_a_generation_that_was_seen_before_is_ready_only_with_its_new_rules(cluster):
    def enforce(address):
        cluster.apply(policy("site", answer(f"A {address}", names="a.example")))
        return cluster.wait_for(CLUSTER_DNS_POLICY.name, "site")["metadata"]["generation"]

    with Replica(cluster, "dns", "--no-leader-elect") as replica:
        enforce("192.0.2.1")
        saved = etcd.snapshot(cluster.plane)
        assert enforce("192.0.2.2") == 2
        replica.process.child.send_signal(signal.SIGSTOP)  # it must not see generation 1 again
        etcd.restore(cluster.plane, saved)
        eventually(lambda: cluster.apply(policy("site", answer("A 192.0.2.3", names="a.example"))))
        replica.process.child.send_signal(signal.SIGCONT)
        assert enforce("192.0.2.3") == 2
        assert result(ask(replica.dns_port, "a.example")) == ["NOERROR", "192.0.2.3"]
