"""Rules by name with the real agent: whom it trusts, and what holds while it is away."""

import signal

import pytest

from netsteward.demo import binaries
from netsteward.demo.process import Process
from netsteward.install import DEFAULT_NAMESPACE
from netsteward.install.workload import DNS_SERVICE
from tests.e2e.firewall.edge import Edge
from tests.e2e.firewall.names import (
    PORT,
    Resolver,
    dns_service,
    fetch,
    look_up,
    mirrors,
    new_address,
    redirect,
)
from tests.e2e.firewall.site import DROPPED, OFFICE, PASSES, STRANGER, connect
from tests.e2e.firewall.test_name_packets import CACHE, MARK
from tests.support import dns_coredns, released
from tests.support.cluster import unique
from tests.support.firewall import rule
from tests.support.waiting import eventually, eventually_equal

TO_MIRRORS = {"direction": "Egress", "ports": [PORT]}
RULES = (
    rule("mirror", "Allow", destinationNames=["Mirror.Example.", "*.cdn.example"], **TO_MIRRORS),
    rule("rest", **TO_MIRRORS),
)


def service_to_office(cluster, site, namespace, name):
    address = dns_service(cluster, namespace, name, OFFICE[4])
    site.node.ip(f"route add {address} via {OFFICE[4]}")
    redirect(site.node, address, OFFICE[4])
    return address


@pytest.fixture(scope="module")
def rig(cluster):
    with Edge(cluster) as edge, mirrors(edge.site), Resolver(edge.site.outside, OFFICE[4]) as dns:
        server = service_to_office(cluster, edge.site, "kube-system", unique("dns"))
        edge.enforce("names", *RULES)
        yield edge, dns, server
        edge.delete("names")


def test_by_default_it_trusts_the_clusters_dns_and_no_teams(cluster, rig):
    edge, _, server = rig
    cluster.apply(
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": DEFAULT_NAMESPACE}}
    )
    of_a_team, own = (
        service_to_office(cluster, edge.site, each, DNS_SERVICE)
        for each in ("default", DEFAULT_NAMESPACE)
    )
    eventually_equal(lambda: fetch(edge.site.node, "mirror.example", 4, own), PASSES)
    outcomes = [fetch(edge.site.node, "mirror.example", 4, it) for it in (server, of_a_team)]
    assert outcomes == [PASSES, DROPPED]


def test_only_a_services_own_endpoints_answer_for_it(cluster, rig):
    (edge, *_), name = rig, unique("dns")
    node = edge.site.node
    dns_service(cluster, "default", name, STRANGER[4])
    server = service_to_office(cluster, edge.site, "kube-system", name)
    eventually_equal(lambda: fetch(node, "mirror.example", 4, server), PASSES)
    redirect(node, server, STRANGER[4])
    with Resolver(edge.site.outside, STRANGER[4]):
        assert fetch(node, "mirror.example", 4, server) == DROPPED
        moved = {"endpoints": [{"addresses": [STRANGER[4]]}]}
        cluster.patch("EndpointSlice", name, moved, "kube-system")
        eventually_equal(lambda: fetch(node, "mirror.example", 4, server), PASSES)


def test_the_real_node_cache_is_trusted_and_keeps_the_mark_of_a_team(rig, tmp_path):
    edge, dns, _ = rig
    node = edge.site.node
    node.ip("link add nodelocaldns type veth", f"address add {CACHE} dev nodelocaldns")
    node.nft(f"""table ip cache {{ chain out {{
        type filter hook output priority raw; ip daddr {CACHE} notrack; ip saddr {CACHE} notrack
    }}; }}""")
    corefile = tmp_path / "Corefile"
    corefile.write_text(f".:53 {{\nbind {CACHE}\ncache 30\nforward . {OFFICE[4]}\n}}\n")
    program = binaries.fetch(f"coredns=={dns_coredns.VERSION}") / "coredns"
    with node.entered():
        cache = Process([program, "-conf", corefile], tmp_path / "log")
    try:
        cache.wait_until(lambda: connect(node, CACHE, 53) == PASSES)
        eventually_equal(lambda: fetch(node, f"{unique('a')}.cdn.example", 6, CACHE), PASSES)
        dns.zone["team.cdn.example"] = [f"team.cdn.example 30 A {new_address()}", MARK]
        for tcp in False, False, True:  # the first fills the cache
            assert fetch(node, "team.cdn.example", 4, CACHE, tcp) == DROPPED
    finally:
        cache.stop()


def test_an_agent_that_is_stuck_dead_or_older_stops_no_lookup_and_opens_nothing(rig):
    edge, _, server = rig
    node = edge.site.node

    def answered():
        try:
            return look_up(node, "mirror.example", 4, server, patience=0.3)
        except TimeoutError:
            return None

    def only_the_known_address_is_open():
        addresses = known, eventually(answered)[0]
        return [connect(node, each, PORT) for each in addresses] == [PASSES, DROPPED]

    (known,) = look_up(node, "mirror.example", 4, server)
    edge.agent.process.child.send_signal(signal.SIGSTOP)
    assert only_the_known_address_is_open()
    edge.agent.kill()
    assert only_the_known_address_is_open()

    edge.api.cut()
    edge.agent.start(wait=False)
    eventually_equal(lambda: fetch(node, "mirror.example", 4, server), PASSES)
    edge.api.down = False

    assert edge.agent.terminate() == 0
    edge.agent.start(env=released.environment())
    edge.wait_for("names", type="Stalled", reason="Unreadable")
    assert only_the_known_address_is_open()
    edge.agent.kill()
    edge.agent.start()
    edge.wait_for("names")
    assert fetch(node, "mirror.example", 4, server) == PASSES
    assert connect(node, known, PORT) == PASSES
