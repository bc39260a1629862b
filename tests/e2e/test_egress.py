"""A pod, kube-proxy, the copied slice, the relay pod, and a server that stands for the target."""

import contextlib
import json
import ssl

from tests.e2e.harness.lookups import resolve
from tests.e2e.harness.node_cache import cache_on
from tests.e2e.harness.outside import resolver_of
from tests.support.dns_policy import policy
from tests.support.dns_tls import Certificate
from tests.support.egress import egress, port, slice_addresses
from tests.support.relay import router_sample, tcp_server
from tests.support.tools import report
from tests.support.waiting import eventually, eventually_equal

SERVER = """
import socket, threading

def datagrams():
    with socket.socket(type=socket.SOCK_DGRAM) as sock:
        sock.bind(("", 7000))
        while True:
            data, sender = sock.recvfrom(100)
            sock.sendto(data + sender[0].encode(), sender)

threading.Thread(target=datagrams, daemon=True).start()
with socket.create_server(("", 7000)) as listener:
    while True:
        connection, sender = listener.accept()
        with connection:
            connection.sendall(connection.recv(100) + sender[0].encode())
"""
CLIENT = """
import socket

for kind in socket.SOCK_STREAM, socket.SOCK_DGRAM:
    with socket.socket(type=kind) as sock:
        sock.settimeout(1)
        try:
            sock.connect(({address!r}, 7000))
            sock.send(b"from:")
            print(sock.recv(100).decode())
        except OSError as error:
            print(repr(error))
"""
BROWSER = """
import ssl, urllib.request

trust = ssl.create_default_context(cadata={pem!r})
try:
    page = urllib.request.urlopen("https://wiki.b.example.com", context=trust, timeout=2)
    print(page.read().decode())
except OSError as error:
    print(repr(error))
"""
WIKI, ORDINARY = "wiki.b.example.com", "198.51.100.7"  # what the node's resolver says of any name


def deploy_router(node, namespace, target, **pod):
    """The sample, without the NetBird client: no test reaches a NetBird network."""
    sample = router_sample()
    del sample["Namespace"]
    sample["Service"]["metadata"]["annotations"] |= {
        "netsteward.dev/allowed-namespaces": namespace,
        "netsteward.dev/allowed-targets": json.dumps({namespace: [target]}),
    }
    sample["RoleBinding"]["subjects"][0]["namespace"] = namespace
    deployment = sample["Deployment"]["spec"]
    _, relay = deployment["template"]["spec"]["containers"]
    relay["args"].append(f"--configmap-namespace={namespace}")
    deployment["template"]["spec"] |= {"containers": [relay], **pod}
    deployment["replicas"] = 1
    for each in sample.values():
        each["metadata"]["namespace"] = namespace
        node.apply(each)


def test_a_pod_reaches_the_target_over_tcp_and_udp_and_again_through_a_new_relay(node):
    namespace = node.new_namespace("egress")
    deploy_router(node, namespace, "*.pod.cluster.local:7000")
    target = node.start_pod("server", namespace, SERVER)["status"]["podIP"]
    # By a name, which the relay must resolve through the cluster's DNS.
    hostname = f"{target.replace('.', '-')}.{namespace}.pod.cluster.local"
    ports = [port("tcp", 7000), port("udp", 7000, "UDP")]
    node.create(egress("db", namespace, (namespace, "office"), hostname, ports))
    node.start_pod("client", namespace)
    node.wait_for("NetworkEgress", "db", namespace)
    address = node.get("Service", "db", namespace)["spec"]["clusterIP"]

    def relay_that_served(former=None):
        pods = node.list("Pod", namespace, labelSelector="app.kubernetes.io/name=networkrouter")
        pods = [pod for pod in pods if pod["metadata"]["name"] != former]
        assert [pod["status"]["phase"] for pod in pods] == ["Running"]
        relay = pods[0]["status"]["podIP"]
        replies = node.python("client", namespace, CLIENT.format(address=address))
        assert replies.splitlines() == [f"from:{relay}"] * 2
        assert relay in slice_addresses(node, "db", namespace)
        return pods[0]["metadata"]["name"]

    try:
        first = eventually(relay_that_served)
        with node.network():  # by port-forward to the relay's pod
            chain = report(
                "explain", "egress", f"{namespace}/db", f"--kubeconfig={node.plane.kubeconfig}"
            )
        assert {link["state"] for link in chain["links"]} == {"ok"}
        assert "policy" in [link["link"] for link in chain["links"]]
        outcomes = [(it["relay"], it["outcome"]) for it in chain["links"] if it["link"] == "target"]
        assert outcomes == [(f"{namespace}/{first}", it) for it in ("connected", "answered")]
        node.delete("Pod", first, namespace)
        eventually(lambda: relay_that_served(former=first))
    finally:
        node.delete("Namespace", namespace)


def test_behind_the_node_cache_only_a_teams_own_pods_reach_its_egress_by_name(node, tmp_path):
    """The router is in the team's own namespace, where only its being a router tells it apart."""
    team, other = node.new_namespace("team"), node.new_namespace("other")
    certificate, tls = Certificate(tmp_path, f"DNS:{WIKI}"), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate.path, certificate.key)

    def say_who_asks(connection):
        with tls.wrap_socket(connection, server_side=True) as stream:
            stream.recv(4096)
            stream.sendall(f"HTTP/1.0 200 OK\r\n\r\n{stream.getpeername()[0]}".encode())

    def browse():
        return node.python("client", team, BROWSER.format(pem=certificate.pem)).strip()

    def explain(*arguments):
        with node.network():
            return report("explain", *arguments, f"--kubeconfig={node.plane.kubeconfig}")

    with contextlib.ExitStack() as stack:
        stack.enter_context(resolver_of(node))
        node.run("ip", "address", "add", ORDINARY, "dev", "lo")
        stack.callback(node.run, "ip", "address", "delete", f"{ORDINARY}/32", "dev", "lo")
        with node.network():
            stack.enter_context(tcp_server(say_who_asks, ORDINARY, 8443))
        rule = {"match": {"domains": ["example.com"]}, "discover": {"kinds": ["NetworkEgress"]}}
        node.create(policy("egresses", rule))
        stack.callback(node.delete, "ClusterDNSPolicy", "egresses")
        through = stack.enter_context(cache_on(node))
        for namespace in (team, other):
            stack.callback(node.delete, "Namespace", namespace)
        deploy_router(node, team, f"{WIKI}:8443", **through)
        https = port("https", 443) | {"targetPort": 8443}
        node.create(egress("wiki", team, (team, "office"), WIKI, [https]))
        for namespace in (team, other):
            node.start_pod("client", namespace, **through)
        node.wait_for("NetworkEgress", "wiki", team)
        node.wait_for("ClusterDNSPolicy", "egresses")
        (relay,) = node.list("Pod", team, labelSelector="app.kubernetes.io/name=networkrouter")
        service = node.get("Service", "wiki", team)["spec"]["clusterIP"]

        eventually_equal(browse, relay["status"]["podIP"])
        answers = {
            ("client", team): service,
            ("client", other): ORDINARY,
            (relay["metadata"]["name"], team): ORDINARY,
        }
        for _ in range(2):  # so that each also asks after the others, with the cache between
            for pod, address in answers.items():
                assert resolve(node, *pod, WIKI) == [address]
        for (name, namespace), address in answers.items():
            found = explain("dns", f"{WIKI}.", f"--pod={namespace}/{name}")["answer"]
            assert found["result"] == ("NOERROR" if address == service else "FORWARDED")
        links = {it["link"]: it["state"] for it in explain("egress", f"{team}/wiki")["links"]}
        assert links["name"] == links["target"] == "ok"

        node.delete("NetworkEgress", "wiki", team)
        eventually_equal(lambda: resolve(node, "client", team, WIKI), [ORDINARY])
