"""An upstream DNS server on loopback, built on dnspython, that does what a test says."""

import contextlib
import socket
import socketserver
import threading
from collections import namedtuple

import dns.flags
import dns.message
import dns.rcode
import dns.rdatatype
import dns.rrset

from netsteward.demo.process import free_port

Seen = namedtuple("Seen", "query tcp port")


def reply_to(query, *records, code="NOERROR", authority=(), additional=(), flags=""):
    """Records are lines such as "60 A 192.0.2.1", with an owner in front if it is another."""
    reply = dns.message.make_response(query, recursion_available=True)
    reply.set_rcode(dns.rcode.from_text(code))
    reply.flags |= dns.flags.from_text(flags)
    for number, lines in enumerate((records, authority, additional), 1):
        for line in lines:
            owner, line = (
                (query.question[0].name, line) if line[0].isdigit() else line.split(" ", 1)
            )
            ttl, type_, data = line.split(" ", 2)
            found = dns.rrset.from_text(owner, int(ttl), "IN", type_, data)
            key = number, found.name, found.rdclass, found.rdtype, found.covers
            reply.find_rrset(*key, create=True).update(found)
    return reply


def denial(query, code="NXDOMAIN", ttl=60, minimum=60):
    return reply_to(query, code=code, authority=[f"example. {ttl} SOA ns. h. 1 2 3 4 {minimum}"])


def answering(*records):
    """Has these records under every name."""

    def behaviour(query):
        type_ = dns.rdatatype.to_text(query.question[0].rdtype)
        wanted = [line for line in records if line.split()[1] == type_]
        return reply_to(query, *wanted) if wanted else denial(query, "NOERROR")

    return behaviour


def not_recursing(reply):
    reply.flags &= ~dns.flags.RA
    return reply


def failing(code):
    return lambda query: reply_to(query, code=code)


def silent(_):
    return None


class Upstream:
    """`behaviour` gives a message, bytes, a list of those, or None. It may block."""

    def __init__(self, behaviour, host="127.0.0.1", port=None, over_tcp=None):
        self.behaviour, self.over_tcp = behaviour, over_tcp
        self.address = host, port or free_port()
        self.seen = []
        self._stack = contextlib.ExitStack()

    def __str__(self):
        host, port = self.address
        return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"

    def __enter__(self):
        family = socket.AF_INET6 if ":" in self.address[0] else socket.AF_INET
        for base, handle in (
            (socketserver.ThreadingUDPServer, self._datagram),
            (socketserver.ThreadingTCPServer, self._connection),
        ):
            settings = {"address_family": family, "daemon_threads": True}
            settings["allow_reuse_address"] = base is socketserver.ThreadingTCPServer
            server = self._stack.enter_context(
                type("Server", (base,), settings)(self.address, handle)
            )
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            self._stack.callback(server.shutdown)
        return self

    def __exit__(self, *_):
        self._stack.close()

    def asked(self, name):
        return [each for each in self.seen if str(each.query.question[0].name) == f"{name}."]

    def _replies(self, packet, tcp, port):
        query = dns.message.from_wire(packet)
        self.seen.append(Seen(query, tcp, port))
        replies = ((tcp and self.over_tcp) or self.behaviour)(query)
        for reply in replies if isinstance(replies, list) else filter(None, [replies]):
            yield reply if isinstance(reply, bytes) else reply.to_wire(max_size=65535)

    def _datagram(self, request, client, _):
        packet, sock = request
        for reply in self._replies(packet, False, client[1]):
            with contextlib.suppress(OSError):  # the test has ended
                sock.sendto(reply, client)

    def _connection(self, sock, client, _):
        with sock.makefile("rb") as stream:
            while packet := stream.read(int.from_bytes(stream.read(2))):
                for reply in self._replies(packet, True, client[1]):
                    sock.sendall(len(reply).to_bytes(2) + reply)
