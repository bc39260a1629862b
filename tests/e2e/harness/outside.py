"""Servers outside the cluster, on the nodes' gateway."""

import contextlib
import itertools
import socketserver
import threading

import dns.message
import dns.query
import dns.rrset

from tests.e2e.harness.network import GATEWAY

MIRROR, REPORTS, OTHER = (f"{each}.example.com" for each in ("mirror", "reports", "other"))
FIXED = {REPORTS: "198.19.0.1", OTHER: "198.19.0.2"}


class _OverUdp(socketserver.BaseRequestHandler):
    def handle(self):
        data, connection = self.request
        reply = self.server.reply_to(dns.message.from_wire(data))
        connection.sendto(reply.to_wire(), self.client_address)


class _OverTcp(socketserver.BaseRequestHandler):
    def handle(self):
        with contextlib.suppress(EOFError, OSError):
            while True:
                query, _ = dns.query.receive_tcp(self.request)
                dns.query.send_tcp(self.request, self.server.reply_to(query))


class _Site(socketserver.BaseRequestHandler):
    """Tells each client the address that it came to, and again whenever it sends."""

    def handle(self):
        with contextlib.suppress(OSError):
            while self.request.send(self.request.getsockname()[0].encode()):
                if not self.request.recv(64):
                    break


class _TcpServer(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = 128


@contextlib.contextmanager
def _serving(cluster, kind, address, handler, **attributes):
    with cluster.outside.entered():
        server = kind(address, handler)
    vars(server).update(attributes)
    with server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield
        finally:
            server.shutdown()


@contextlib.contextmanager
def resolver_of(cluster, address_of=lambda name: "198.51.100.7", ttl=30):
    """The server in the nodes' resolv.conf. Gives the list of the queries that it gets."""
    queries = []

    def reply_to(query):
        queries.append(query)
        reply = dns.message.make_response(query, recursion_available=True)
        [question] = reply.question
        if question.rdtype == dns.rdatatype.A:
            address = address_of(question.name.to_text(omit_final_dot=True).lower())
            reply.answer.append(dns.rrset.from_text(question.name, ttl, "IN", "A", address))
        return reply

    with (
        _serving(cluster, socketserver.UDPServer, (GATEWAY, 53), _OverUdp, reply_to=reply_to),
        _serving(cluster, _TcpServer, (GATEWAY, 53), _OverTcp, reply_to=reply_to),
    ):
        yield queries


@contextlib.contextmanager
def sites(cluster):
    """A resolver, and ports 443 and 8443 on each address that it gives. MIRROR keeps moving."""
    moving = (f"198.18.{number // 250}.{number % 250 + 1}" for number in itertools.count())

    def address_of(name):
        return next(moving) if name == MIRROR else FIXED.get(name, "198.19.0.3")

    with (
        _serving(cluster, _TcpServer, ("", 443), _Site),
        _serving(cluster, _TcpServer, ("", 8443), _Site),
        resolver_of(cluster, address_of, ttl=0) as queries,
    ):
        yield queries
