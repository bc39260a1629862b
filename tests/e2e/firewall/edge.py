"""A node with its agent, for tests that write its NodeFirewalls themselves."""

import contextlib
import socket
import threading

import msgspec
import pytest
import requests

from controllers.agent.flows import Flows
from tests.e2e.firewall.agent import API_PORT, Agent, api_on_the_outside
from tests.e2e.firewall.site import (
    NODE,
    OFFICE,
    STRANGER,
    Relay,
    Site,
    listening,
    open_socket,
    tcp,
)
from tests.support.cluster import unique
from tests.support.contract import conditions
from tests.support.firewall import node_firewall

DEBUG_PORT = 9643
DEBUG_FLAG = f"--debug-bind-address=127.0.0.1:{DEBUG_PORT}"


class Edge(contextlib.ExitStack):
    """A node, and its agent."""

    def __init__(self, cluster, *flags, local_balancer=False, proxy=None, **start):
        super().__init__()
        self.cluster, self.name = cluster, unique("node")
        self.site = self.enter_context(Site())
        self.api = self.enter_context(api_on_the_outside(self.site, cluster, proxy))
        way = {}
        if local_balancer:  # its own connections are not the agent's, so no failsafe knows them
            self.enter_context(Relay(listening(self.site.node, "127.0.0.1", 6443), self._dial))
            way = {"server": "127.0.0.1:6443"}
        self.agent = self.push(Agent(cluster, self.site, self.name, *flags, **way)).start(**start)

    def _dial(self):
        with self.site.node.entered():
            return socket.create_connection((OFFICE[4], API_PORT), timeout=30)

    def write(self, name, *rules, **spec):
        self.cluster.apply(node_firewall(f"{name}-{self.name}", self.name, *rules, **spec))

    def wait_for(self, name, **condition):
        return self.cluster.wait_for("NodeFirewall", f"{name}-{self.name}", **condition)

    def enforce(self, name, *rules, **spec):
        self.write(name, *rules, **spec)
        return self.wait_for(name)

    def delete(self, name):
        self.cluster.delete("NodeFirewall", f"{name}-{self.name}")

    def inbound(self, port, source=STRANGER[4]):
        return tcp(self.site.outside, self.site.node, NODE[4], port, source)


def flows(edge):
    with edge.site.node.entered(), requests.Session() as session:
        session.trust_env = False
        reply = session.get(f"http://127.0.0.1:{DEBUG_PORT}/flows", timeout=30)
    return msgspec.json.decode(reply.content, type=Flows)


def message(resource, type="Ready"):
    return conditions(resource)[type]["message"]


@contextlib.contextmanager
def sending(host, address, port):
    """Sends a datagram each millisecond meanwhile."""
    done = threading.Event()

    def send():
        while not done.wait(0.001):
            with contextlib.suppress(PermissionError):  # its own firewall's drop
                sender.sendto(b"leak", (address, port))

    with open_socket(host, address, socket.SOCK_DGRAM) as sender:
        thread = threading.Thread(target=send)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()


@contextlib.contextmanager
def nothing_gets_through(site, port):
    with open_socket(site.node, NODE[4], socket.SOCK_DGRAM) as receiver:
        receiver.bind((NODE[4], port))
        with sending(site.outside, NODE[4], port):
            yield
        with pytest.raises(BlockingIOError):
            receiver.recv(100, socket.MSG_DONTWAIT)
