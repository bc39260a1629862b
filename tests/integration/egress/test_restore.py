"""A restore of etcd under a running manager and relay, after which generations repeat."""

from functools import partial

import pytest

from tests.support import etcd
from tests.support.egress import Router, egress, port, slice_ports
from tests.support.isolation import relay_ports
from tests.support.relay import Forwarder, ask, connect, tcp_server
from tests.support.replica import Replica
from tests.support.waiting import eventually_equal

pytestmark = pytest.mark.own_cluster


def test_rules_policy_and_relay_follow_a_restore_and_the_edit_after_it(cluster):
    def heard(number):
        try:
            with connect(number) as client:
                return ask(client)
        except ConnectionError:
            return None

    def server(word):
        return tcp_server(lambda connection: connection.recv(10) and connection.sendall(word))

    def ports(dest):
        return [port("p", int(dest.rpartition(":")[2]))]

    manager = Replica(cluster, "egress", "--egress-port-range=19100-19199", "--no-leader-elect")
    relay, team = Forwarder(cluster), cluster.new_namespace()
    router = Router(cluster, namespace=relay.namespace, selector={"app": "relay"})
    router.allow(team)
    with manager, relay, server(b"old") as old, server(b"lost") as lost, server(b"new") as new:
        first = router.add("db", team, "127.0.0.1", ports(old))["p"]
        saved = etcd.snapshot(cluster.plane)
        second = router.add("db", team, "127.0.0.1", ports(lost))["p"]
        eventually_equal(lambda: heard(second), b"lost")

        etcd.restore(cluster.plane, saved)
        edited = cluster.apply(egress("db", team, router, "127.0.0.1", ports(new)))
        assert edited["metadata"]["generation"] == 2  # as that of the lost edit
        eventually_equal(lambda: list(router.ports()), [("TCP", new)])
        (third,) = router.ports().values()
        cluster.wait_for("NetworkEgress", "db", team)
        eventually_equal(lambda: slice_ports(cluster, "db", team), {"p": third})
        policy = partial(cluster.get, "NetworkPolicy", router.service, router.namespace)
        eventually_equal(lambda: relay_ports(policy(), team), {third})
        served = {first: None, second: None, third: b"new"}
        eventually_equal(lambda: {number: heard(number) for number in served}, served)
