"""Plain-socket servers and clients on loopback, and `netsteward forward` between them."""

import contextlib
import socket
import socketserver
import threading
from pathlib import Path

import yaml

from tests.support.egress import rules_map
from tests.support.replica import Account, Role

ROUTER_SAMPLE = Path(__file__).parents[2] / "config/samples/egress-router.yaml"
PATIENCE = 30
LOOPBACK = "127.0.0.0/8,::1"
ON_LOOPBACK = "--bind-address=127.0.0.1", f"--allow-destinations={LOOPBACK}"


def router_sample():
    return {each["kind"]: each for each in yaml.safe_load_all(ROUTER_SAMPLE.read_text())}


def family_of(host):
    return socket.AF_INET6 if ":" in host else socket.AF_INET


def echo(connection):
    while data := connection.recv(1 << 16):
        connection.sendall(data)


@contextlib.contextmanager
def _serving(base, host, port, handle):
    class Server(base):
        address_family = family_of(host)
        daemon_threads = allow_reuse_address = True
        block_on_close = False
        request_queue_size = 1024
        max_packet_size = 65535

        def finish_request(self, request, client):
            with contextlib.suppress(ConnectionError):
                handle(request, client)

    with Server((host, port), None) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"{f'[{host}]' if ':' in host else host}:{server.server_address[1]}"
        finally:
            server.shutdown()


def tcp_server(handle=echo, host="127.0.0.1", port=0):
    """A context that gives the server's `dest`. `handle` gets each connection, on a thread."""
    return _serving(socketserver.ThreadingTCPServer, host, port, lambda sock, _: handle(sock))


def udp_server(answer=lambda data, _: data, host="127.0.0.1", port=0):
    """`answer` takes a datagram and its sender, and returns the reply."""

    def handle(request, client):
        data, sock = request
        sock.sendto(answer(data, client), client)

    return _serving(socketserver.UDPServer, host, port, handle)


def connect(port, host="127.0.0.1", kind=socket.SOCK_STREAM):
    sock = socket.socket(family_of(host), kind)
    sock.settimeout(PATIENCE)
    try:
        sock.connect((host, port))
    except OSError:
        sock.close()
        raise
    return sock


def connect_udp(port, host="127.0.0.1"):
    return connect(port, host, socket.SOCK_DGRAM)


def ask(sock, data=b"ping"):
    sock.sendall(data)
    return sock.recv(1 << 16)


def read_all(sock):
    return b"".join(iter(lambda: sock.recv(1 << 20), b""))


def accepts(port):
    try:
        connect(port).close()
    except ConnectionError:
        return False
    return True


def rule(port, dest, protocol="TCP"):
    return {"protocol": protocol, "port": port, "dest": dest}


class Forwarder(Role):
    """`netsteward forward`, with only the rights of the sample's Role."""

    def __init__(self, cluster, *flags, where=ON_LOOPBACK):
        self.cluster = cluster
        self.namespace = cluster.new_namespace("relay")
        account = Account(cluster, self.namespace)
        sample = router_sample()
        role, binding = sample["Role"], sample["RoleBinding"]
        self.name = sample["Service"]["metadata"]["name"]
        role["metadata"]["namespace"] = binding["metadata"]["namespace"] = self.namespace
        binding["subjects"][0] |= {"name": account.name, "namespace": self.namespace}
        account.grant([role, binding])
        rules = f"--configmap-name={self.name}", f"--configmap-namespace={self.namespace}"
        super().__init__(account, "forward", *where, *rules, *flags)

    def write_rules(self, rules):
        self.cluster.apply(rules_map(self.name, self.namespace, rules))
