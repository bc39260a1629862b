import signal
import socket

import pytest

from netsteward.demo.process import free_port
from netsteward.install.bundle import DEFAULT_IMAGE
from tests.support.proxy import Proxy
from tests.support.relay import (
    ROUTER_SAMPLE,
    Forwarder,
    accepts,
    ask,
    connect,
    connect_udp,
    router_sample,
    rule,
    tcp_server,
    udp_server,
)
from tests.support.waiting import eventually, eventually_equal


@pytest.fixture(scope="module")
def proxy(cluster):
    with Proxy(cluster.plane) as running:
        yield running


@pytest.fixture(scope="module")
def forwarder(cluster, proxy):
    relay = Forwarder(cluster)
    relay.account.kubeconfig(proxy.server)
    relay.write_rules([])
    with relay:
        yield relay
        assert relay.writes() == []
        assert "Traceback" not in relay.log


@pytest.fixture(scope="module")
def dest():
    with tcp_server() as address:
        yield address


def serve(forwarder, dest, *others):
    port = free_port()
    forwarder.write_rules([rule(port, dest), *others])
    eventually(lambda: accepts(port))
    return port


def health(forwarder):
    return forwarder.http("/readyz?verbose").text


def test_both_protocols_are_relayed_and_counted_per_rule(forwarder, dest):
    with udp_server() as udp_dest:
        udp_port = free_port()
        port = serve(
            forwarder, dest.replace("127.0.0.1", "localhost"), rule(udp_port, udp_dest, "UDP")
        )
        eventually(lambda: any(s.labels.get("protocol") == "UDP" for s in forwarder.samples()))
        with connect(port) as stream, connect_udp(udp_port) as datagrams:
            assert (ask(stream, b"12345"), ask(datagrams, b"123")) == (b"12345", b"123")

    def counts(number):
        names = "connections_total", "bytes_total", "errors_total"
        return [forwarder.metric(f"netsteward_relay_{name}", port=str(number)) for name in names]

    eventually_equal(lambda: (counts(port), counts(udp_port)), ([2, 10, 0], [1, 6, 0]))


def test_a_corrupt_or_deleted_file_keeps_the_last_good_rules(cluster, forwarder, dest):
    port = serve(forwarder, dest)
    forwarder.write_rules('[{"protocol":"TCP","port":0,"dest":"a:1"}]')
    eventually(lambda: "$[0].port" in health(forwarder))
    assert accepts(port) and forwarder.is_ready()
    cluster.delete("ConfigMap", forwarder.name, forwarder.namespace)
    eventually(lambda: "does not exist" in health(forwarder))
    assert accepts(port) and forwarder.is_ready()
    serve(forwarder, dest)
    assert not accepts(port)
    assert "degraded" not in health(forwarder)


def test_an_isolated_router_closes_its_ports_when_its_config_map_is_deleted(
    cluster, forwarder, dest
):
    isolated = {"metadata": {"annotations": {"netsteward.dev/isolated": "true"}}}
    cluster.patch("ConfigMap", forwarder.name, isolated, forwarder.namespace)
    port = serve(forwarder, dest)
    cluster.delete("ConfigMap", forwarder.name, forwarder.namespace)
    eventually(lambda: "closed its ports" in health(forwarder))
    assert not accepts(port)
    serve(forwarder, dest)


def test_a_port_that_is_taken_is_reported_and_the_relay_stays_ready(forwarder, dest):
    taken = free_port()
    with socket.create_server(("127.0.0.1", taken)):
        serve(forwarder, dest, rule(taken, dest))
        assert f"cannot listen on TCP port {taken}" in health(forwarder)
        assert forwarder.metric("netsteward_relay_errors_total", reason="bind") >= 1
        assert forwarder.is_ready()
    eventually(lambda: accepts(taken))


def test_traffic_flows_while_the_api_is_away_and_the_watch_catches_up(forwarder, proxy, dest):
    old, new = serve(forwarder, dest), free_port()
    proxy.cut()
    eventually(lambda: "cannot reach" in health(forwarder))
    forwarder.write_rules([rule(new, dest)])
    with connect(old) as client:
        assert ask(client) == b"ping"
    proxy.heal()
    eventually(lambda: accepts(new))


def test_it_is_ready_only_with_rules_and_drains_on_sigterm(cluster, dest):
    relay = Forwarder(cluster, "--drain-timeout=5m").start(wait=False)
    try:
        relay.process.wait_until(lambda: "does not exist" in relay.log)
        assert not relay.is_ready()
        port = serve(relay, dest)
        assert relay.is_ready()
        with connect(port) as client:
            ask(client)
            relay.process.child.send_signal(signal.SIGTERM)
            eventually(lambda: not accepts(port))
            assert not relay.is_ready()
            assert ask(client) == b"ping"
        assert relay.process.child.wait(60) == 0
    finally:
        relay.kill()


def test_the_sample_router_is_valid_and_runs_this_version(cluster):
    namespace = cluster.new_namespace()
    text = ROUTER_SAMPLE.read_text().replace("namespace: netbird", f"namespace: {namespace}")
    cluster.kubectl("apply", "--dry-run=server", "--validate=strict", "-f", "-", stdin=text)
    containers = router_sample()["Deployment"]["spec"]["template"]["spec"]["containers"]
    assert containers[1]["image"] == DEFAULT_IMAGE
