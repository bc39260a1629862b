"""A resolver and a mirror on the site's outside, and clients that look a name up and connect."""

import asyncio
import contextlib
import itertools
import socket
import threading
from ipaddress import ip_address, ip_network

import dnslib

from api.kind import ENDPOINT_SLICE, SERVICE_NAME_LABEL
from controllers.agent.names.learner import Learner
from controllers.agent.names.ledger import Limits
from controllers.agent.table.content import Content
from controllers.agent.table.loaded import Table
from controllers.agent.table.saved import SavedTable
from dataplane.dns.message.names import from_text
from dataplane.nft.compile import conditions, lookups, render
from dataplane.nft.model.failsafes import Failsafes, Peer
from dataplane.nft.netlink import queue
from tests.e2e.firewall.site import OFFICE, connect, listening, open_socket

MIRRORS = {4: ip_network("100.64.0.0/10"), 6: ip_network("2001:db8:64::/64")}
"""The outside has every one of these addresses."""
TYPES = {4: "A", 6: "AAAA"}
PORT = 443
_serial = itertools.count(1)


def new_address(family=4):
    return str(MIRRORS[family][next(_serial)])


@contextlib.contextmanager
def mirrors(site):
    def accept(server):
        with contextlib.suppress(OSError):
            while True:
                server.accept()[0].close()

    for family, network in MIRRORS.items():
        site.outside.ip(f"route add local {network} dev lo")
        site.node.ip(f"route add {network} via {OFFICE[family]}")
    with listening(site.outside, "::", PORT) as server:
        threading.Thread(target=accept, args=(server,), daemon=True).start()
        yield
        server.shutdown(socket.SHUT_RDWR)


def reply_to(packet, zone):
    """`zone` maps a name to the lines of its reply. Any other name has a new address each time."""
    reply = dnslib.DNSRecord.parse(packet).reply()
    name, kind = str(reply.q.qname), dnslib.QTYPE[reply.q.qtype]
    usual = [f"{name} 0 {kind} {new_address(4 if kind == 'A' else 6)}"]
    for line in zone.get(name.lower().removesuffix("."), usual):
        (record,) = dnslib.RR.fromZone(line)
        (reply.add_ar if record.rtype == dnslib.QTYPE.TXT else reply.add_answer)(record)
    return bytes(reply.pack())


class Resolver(contextlib.ExitStack):
    """Answers over UDP, and over TCP in segments of `piece` bytes."""

    def __init__(self, host, address, port=53, answer=reply_to):
        super().__init__()
        self.zone, self.piece, self._answer = {}, 1 << 16, answer
        self.datagrams = self.enter_context(open_socket(host, address, socket.SOCK_DGRAM))
        self.datagrams.bind((address, port))
        self._server = self.enter_context(listening(host, address, port))
        for sock, serve in (self.datagrams, self._serve_udp), (self._server, self._serve_tcp):
            self.callback(self._wake, sock)
            threading.Thread(target=serve, daemon=True).start()

    @staticmethod
    def _wake(sock):
        with contextlib.suppress(OSError):
            sock.shutdown(socket.SHUT_RDWR)

    def _serve_udp(self):
        with contextlib.suppress(OSError):
            while (query := self.datagrams.recvfrom(4096))[0]:
                self.datagrams.sendto(self._answer(query[0], self.zone), query[1])

    def _serve_tcp(self):
        with contextlib.suppress(OSError):
            while True:
                with self._server.accept()[0] as client:
                    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    reply = self._answer(_read_message(client), self.zone)
                    data = len(reply).to_bytes(2) + reply
                    for at in range(0, len(data), self.piece):
                        client.sendall(data[at : at + self.piece])


def _read_message(sock):
    return sock.recv(int.from_bytes(sock.recv(2, socket.MSG_WAITALL)), socket.MSG_WAITALL)


def look_up(host, name, family=4, server=OFFICE[4], tcp=False, patience=30):
    """The addresses in the reply. It asks once."""
    query = dnslib.DNSRecord.question(name, TYPES[family]).pack()
    with open_socket(host, server, socket.SOCK_STREAM if tcp else socket.SOCK_DGRAM) as sock:
        sock.settimeout(patience)
        sock.connect((server, 53))
        sock.send(len(query).to_bytes(2) + query if tcp else query)
        if tcp:
            with sock.makefile("rb") as stream:
                reply = stream.read(int.from_bytes(stream.read(2)))
        else:
            reply = sock.recv(65535)
    records = dnslib.DNSRecord.parse(reply).rr
    return [str(each.rdata) for each in records if dnslib.QTYPE[each.rtype] == TYPES[family]]


def fetch(host, name, *arguments, **options):
    """What becomes of a connection to the last address that the name has."""
    return connect(host, look_up(host, name, *arguments, **options)[-1], PORT)


def redirect(node, address, to, port=53):
    """From now on, queries to this address go there, as kube-proxy has those to a Service."""
    ip, to = ("ip6", f"[{to}]") if ":" in address else ("ip", to)
    rule = f"{ip} daddr {address} meta l4proto {{ tcp, udp }} th dport 53 dnat to {to}:{port}"
    for hook in "prerouting", "output":
        node.nft(f"""add table {ip} services
            add chain {ip} services {hook} {{ type nat hook {hook} priority -100; }}
            insert rule {ip} services {hook} {rule}""")


def dns_service(cluster, namespace, name, *endpoints, **spec):
    """The address of a new Service for DNS. As for pods that start, no endpoint is ready."""
    metadata, ports = {"name": name, "namespace": namespace}, [{"port": 53, "protocol": "UDP"}]
    service = {"apiVersion": "v1", "kind": "Service", "metadata": metadata}
    made = cluster.create(service | {"spec": {"ports": ports, **spec}})
    cluster.create(
        {
            **ENDPOINT_SLICE.type_meta,
            "metadata": metadata | {"labels": {SERVICE_NAME_LABEL: name}},
            "addressType": "IPv4",
            "endpoints": [{"addresses": [it], "conditions": {"ready": False}} for it in endpoints],
            "ports": ports,
        }
    )
    return made["spec"]["clusterIP"]


class Loaded(contextlib.AbstractContextManager):
    """The agent's table and its learner on a host, with no API server."""

    def __init__(self, host, limits=None, folder=None):
        self._host, self._limits, self._folder = host, limits or Limits(grace=300), folder
        self.start()

    def __exit__(self, *_):
        self.learner.stop()

    def start(self):
        self.learner = Learner(from_text("cluster.local"), self._limits, self._folder)
        self.table = Table(SavedTable(None), self.learner)
        self.run(self.table.check())

    def run(self, work):
        with self._host.entered():
            asyncio.run(work)

    def load(self, *firewalls, trusted=(OFFICE[4], OFFICE[6]), pods=(), sets=(), endpoints=()):
        sections = [render.section(render.section_key(each.name), each) for each in firewalls]
        lists = [it for each in sections for it in each.name_lists]
        with self._host.entered():
            hold = queue.hold(lookups.QUEUE, bypass=True)
        parts = {conditions.address_set_key(it.name): conditions.address_set(it) for it in sets}
        servers = [Peer(ip_address(address), port) for address, port in endpoints]
        parts[lookups.KEY] = lookups.part(hold, [*map(ip_network, trusted)], lists, pods, servers)
        self.run(self.table.load(Content.of({it.key: it for it in sections}, Failsafes(), parts)))
