"""Packets, lookups and relayed connections, sent from outside the product."""

import contextlib
import os
import socket

import dns.message
import dns.query
import dns.rcode

from tests.e2e.firewall.site import open_socket
from tests.e2e.system.hosts import ALWAYS_OPEN
from tests.e2e.system.model import DENIED_BY, PROBES, SOURCES, STRANGER
from tests.e2e.system.objects import POLICY_NAME, TEAM

PATIENCE = 20
NAMES = {name: f"{name}.{TEAM}.svc.cluster.local" for name in ("steady-service", "service")}
NAMES["policy"] = POLICY_NAME


class Clients(contextlib.ExitStack):
    def __init__(self, network):
        super().__init__()
        self._network, self._senders = network, {}
        for source in SOURCES:
            sender = self.enter_context(open_socket(network, source, socket.SOCK_DGRAM))
            sender.bind((source, 0))
            self._senders[source] = sender

    def sweep(self, machine):
        """Whether each probe arrives. Nothing answers, so no probe is an established connection."""
        address = machine.node.address
        with _on_one_cpu():
            for source, port in [*PROBES, (STRANGER, ALWAYS_OPEN)]:
                self._senders[source].sendto(b"", (address, port))
        machine.receivers[ALWAYS_OPEN].settimeout(PATIENCE)
        machine.receivers[ALWAYS_OPEN].recv(1)  # so the others have arrived, or never will
        arrived = set()
        for port in DENIED_BY:
            with contextlib.suppress(BlockingIOError):
                while True:
                    _, (source, _) = machine.receivers[port].recvfrom(1, socket.MSG_DONTWAIT)
                    arrived.add((source, port))
        return {probe: probe in arrived for probe in PROBES}

    def call(self, router, port):
        """The port of the target that answers through the relay, or the error."""
        try:
            with open_socket(self._network, STRANGER, socket.SOCK_STREAM) as client:
                client.settimeout(PATIENCE)
                client.bind((STRANGER, 0))
                client.connect((router.node.address, port))
                return int(client.recv(10))
        except (OSError, ValueError) as error:
            return repr(error)


def resolve(manager, subject):
    """The address, None for NXDOMAIN, or else what went wrong."""
    query = dns.message.make_query(NAMES[subject], "A")
    try:
        reply = dns.query.udp(query, "127.0.0.1", timeout=PATIENCE, port=manager.role.dns_port)
    except (OSError, dns.exception.Timeout) as error:
        return repr(error)
    if reply.answer:
        return reply.answer[0][0].address
    return None if reply.rcode() == dns.rcode.NXDOMAIN else dns.rcode.to_text(reply.rcode())


@contextlib.contextmanager
def _on_one_cpu():
    """The kernel keeps the order of the packets that one CPU sends."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)
