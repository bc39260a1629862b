"""The sample router's annotations and relay, across a real WireGuard tunnel.

Four namespaces stand for a pod, its node, the router's pod and a peer in the mesh. The control
plane and the manager run in the router's, and nothing is dialled outside the four.
"""

import contextlib
import socket
import subprocess
from types import SimpleNamespace

import pytest
import yaml

from netsteward.demo.process import Process
from tests.support.cluster import running_cluster, unique
from tests.support.egress import Router, egress, port
from tests.support.netns import Host
from tests.support.relay import (
    ROUTER_SAMPLE,
    Forwarder,
    ask,
    connect,
    connect_udp,
    router_sample,
    tcp_server,
    udp_server,
)
from tests.support.replica import Replica
from tests.support.tools import report
from tests.support.waiting import eventually, eventually_equal

ROUTER, ROUTER_6 = "10.244.1.2", "fd00:244::2"
TUNNEL, TUNNEL_6 = "100.92.0.1", "fd00:92::1"
TARGET = "100.92.0.2"
LINK_LOCAL = "169.254.77.7"  # the node's namespace holds it
DEBUG = "127.0.0.1:8082"  # as in the sample


def lay_cables(pod, node, router, peer):
    for host, name, near, far in (
        (pod, "pod", "10.244.0.1", "10.244.0.2"),
        (router, "router", "10.244.1.1", ROUTER),
        (peer, "peer", "192.0.2.1", "192.0.2.2"),
    ):
        node.link(name, host, "eth0")
        node.ip(f"address add {near}/24 dev {name}")
        host.ip(f"address add {far}/24 dev eth0", f"route add default via {near}")
    router.ip(f"address add {ROUTER_6}/64 dev eth0")
    node.ip("address add fd00:244::1/64 dev router", f"address add {LINK_LOCAL}/32 dev lo")
    node.sysctl("ipv4/ip_forward", 1)


def start_tunnel(stack, folder, router, peer):
    """Returns the name of the router's end. All namespaces share wireguard-go's socket folder."""
    names = {host: unique("wt") for host in (router, peer)}
    keys = {host: host.run("wg", "genkey") for host in names}
    for host, other, endpoint, addresses in (
        (router, peer, "192.0.2.2", (TUNNEL, TUNNEL_6)),
        (peer, router, ROUTER, (TARGET, "fd00:92::2")),
    ):
        name = names[host]
        with host.entered():
            process = Process(["wireguard-go", "--foreground", name], folder / f"{name}.log")
        stack.callback(process.stop, grace=10)
        process.wait_until(
            lambda name=name: subprocess.run(["wg", "show", name], capture_output=True).stdout
        )
        public = host.run("wg", "pubkey", stdin=keys[other]).strip()
        settings = (
            f"listen-port 51820 private-key /dev/stdin peer {public} "
            f"endpoint {endpoint}:51820 allowed-ips 0.0.0.0/0,::/0"
        )
        host.run("wg", "set", name, *settings.split(), stdin=keys[host])
        host.ip(
            f"address add {addresses[0]}/16 dev {name}",
            f"address add {addresses[1]}/64 dev {name}",
            f"link set {name} up",
        )
    return names[router], names[peer]


def say_who_asks(connection):
    while connection.recv(100):
        connection.sendall(connection.getpeername()[0].encode())


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tunnel")
    with contextlib.ExitStack() as stack:
        enter = stack.enter_context
        pod, node, router, peer = (enter(Host()) for _ in range(4))
        lay_cables(pod, node, router, peer)
        tunnel, far_end = start_tunnel(stack, folder, router, peer)
        with peer.entered():
            enter(tcp_server(say_who_asks, "0.0.0.0", 5432))
            enter(udp_server(lambda _, sender: sender[0].encode(), TARGET, 5432))
        enter(router.entered())
        cluster = enter(running_cluster(folder))
        enter(Replica(cluster, "egress"))

        sample, hosts = router_sample(), folder / "hosts"
        _, container = sample["Deployment"]["spec"]["template"]["spec"]["containers"]
        relay = Forwarder(cluster, where=container["args"][1:])
        owner = Router(cluster, addresses=[ROUTER], namespace=relay.namespace, selector={"a": "b"})
        metadata = {"annotations": sample["Service"]["metadata"]["annotations"]}
        cluster.patch("Service", owner.service, {"metadata": metadata}, owner.namespace)
        hosts.touch()
        own_hosts = "unshare", "--mount", "sh", "-c", 'mount --bind "$0" /etc/hosts && exec "$@"'
        stack.callback(relay.start(prefix=[*own_hosts, hosts]).kill)

        db = yaml.safe_load(ROUTER_SAMPLE.with_name("networkegress.yaml").read_text())
        ports = [*db["spec"]["ports"], port("udp", 5432, "UDP")]
        numbers = owner.add("db", "default", db["spec"]["target"]["fqdn"]["hostname"], ports)
        tcp, udp = numbers["postgres"], numbers["udp"]
        service = cluster.get("Service", "db", "default")["spec"]["clusterIP"]
        # As kube-proxy does it: a pod that reaches itself through a Service is masqueraded.
        node.nft(f"""table ip proxy {{
            chain services {{
                type nat hook prerouting priority dstnat
                ip daddr {service} tcp dport 5432 dnat to {ROUTER}:{tcp}
                ip daddr {service} udp dport 5432 dnat to {ROUTER}:{udp}
            }}
            chain hairpin {{
                type nat hook postrouting priority srcnat
                ip saddr {ROUTER} ip daddr {ROUTER} masquerade fully-random
            }}
        }}""")
        eventually(lambda: any(each.labels.get("port") == str(udp) for each in relay.samples()))
        yield SimpleNamespace(**locals())
        assert "Traceback" not in relay.log


@pytest.fixture(autouse=True)
def resolve_to(site):
    def write(address):
        site.hosts.write_text(f"{address} db.example.com\n")

    write(TARGET)
    return write


@contextlib.contextmanager
def counting(site, reason):
    """Expects one more error under each of the two rules."""

    def counts():
        name = "netsteward_relay_errors_total"
        return [site.relay.metric(name, reason=reason, protocol=it) for it in ("TCP", "UDP")]

    before = counts()
    yield
    eventually_equal(counts, [count + 1 for count in before])


def assert_refused(host, address, tcp=5432, udp=5432):
    with host.entered():
        with pytest.raises(ConnectionResetError), connect(tcp, address) as client:
            client.recv(1)
        with connect_udp(udp, address) as client:
            client.send(b"ping")


def replies(host, address, tcp=5432, udp=5432):
    with host.entered(), connect(tcp, address) as stream, connect_udp(udp, address) as datagrams:
        return {ask(stream).decode(), ask(datagrams).decode()}


def explain(site, code):
    where = f"--kubeconfig={site.cluster.plane.kubeconfig}", f"--relay={DEBUG}"
    return report("explain", "egress", "default/db", "--dial", *where, code=code)


def test_a_pod_reaches_the_samples_target_through_the_tunnel_and_no_other(site):
    assert replies(site.pod, site.service) == {TUNNEL}
    assert replies(site.node, ROUTER_6, site.tcp, site.udp) == {TUNNEL}
    assert "connected" in [link.get("outcome") for link in explain(site, code=0)["links"]]
    site.cluster.create(egress("ssh", "default", site.owner, "db.example.com", [port("ssh", 22)]))
    site.cluster.wait_for(
        "NetworkEgress", "ssh", "default", status="False", reason="TargetNotAllowed"
    )


@pytest.mark.parametrize("address", [TUNNEL, TUNNEL_6, ROUTER_6, "10.244.1.3"])
def test_a_peer_in_the_mesh_is_refused_at_every_address_of_the_router(site, address):
    site.router.ip("address replace 10.244.1.3/24 dev eth0")  # the first one carries the tunnel
    site.peer.ip(f"route replace {address} dev {site.far_end}")
    opened = site.relay.metric("netsteward_relay_connections_total")
    with counting(site, "mesh"):
        assert_refused(site.peer, address, site.tcp, site.udp)
    assert site.relay.metric("netsteward_relay_connections_total") == opened


@pytest.mark.parametrize("address", ["127.0.0.1", LINK_LOCAL])
def test_loopback_and_link_local_are_not_dialled(site, resolve_to, address):
    resolve_to(address)
    holder = site.node if address == LINK_LOCAL else site.router
    with holder.entered():
        server = socket.create_server((address, 5432))
    with server:
        with counting(site, "denied"):
            assert_refused(site.pod, site.service)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_name_that_leads_to_its_own_service_is_refused_and_named(site, resolve_to):
    resolve_to(site.service)
    opened = site.relay.metric("netsteward_relay_connections_total")
    with counting(site, "loop"):
        assert_refused(site.pod, site.service)
    assert site.relay.metric("netsteward_relay_connections_total") == opened + 2
    broken = explain(site, code=1)["firstBroken"]
    assert broken["outcome"] == "loop"
    assert f"{site.service} is a Service or a pod of this router" in broken["finding"]


def test_the_same_address_in_the_mesh_is_no_loop(site, resolve_to):
    resolve_to(site.service)
    site.peer.ip(f"address add {site.service}/32 dev lo")
    site.router.ip(f"route add {site.service} dev {site.tunnel}")
    try:
        with site.pod.entered(), connect(5432, site.service) as client:
            assert ask(client).decode() == TUNNEL
    finally:
        site.router.ip(f"route delete {site.service}")


def test_the_flags_admit_a_tunnel_and_a_link_local_target(site):
    flags = f"--allow-interfaces={site.tunnel}", f"--allow-destinations={LINK_LOCAL}"
    relay = Forwarder(site.cluster, *flags, where=())
    relay.write_rules([{"protocol": "TCP", "port": 9000, "dest": f"{LINK_LOCAL}:7"}])
    with contextlib.ExitStack() as stack:
        stack.enter_context(relay)
        with site.node.entered():
            stack.enter_context(tcp_server(host=LINK_LOCAL, port=7))
        with site.peer.entered(), connect(9000, TUNNEL) as client:
            assert ask(client) == b"ping"
