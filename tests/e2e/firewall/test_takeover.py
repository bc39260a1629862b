"""This agent and the released one take over each other's table, from the kernel and from disk."""

import contextlib
import socket
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from tests.e2e.firewall.edge import Edge, nothing_gets_through
from tests.e2e.firewall.site import DROPPED, NODE, OFFICE, PASSES, STRANGER, open_socket
from tests.e2e.firewall.test_sets_and_flows import resolve
from tests.support import released
from tests.support.cluster import unique
from tests.support.firewall import rule
from tests.support.waiting import eventually

OPEN, CLOSED = 5000, 5001


@contextlib.contextmanager
def nothing_is_lost(site, port):
    """Sends a datagram each millisecond meanwhile. None is answered, so each meets the rules."""
    done = Event()

    def send():
        while not done.wait(0.001):
            sender.sendto(b"kept", (NODE[4], port))
            receiver.recv(100)

    with (
        open_socket(site.node, NODE[4], socket.SOCK_DGRAM) as receiver,
        open_socket(site.outside, NODE[4], socket.SOCK_DGRAM) as sender,
        ThreadPoolExecutor() as pool,
    ):
        receiver.bind((NODE[4], port))
        receiver.settimeout(5)
        sender.bind((OFFICE[4], 0))
        sending = pool.submit(send)
        try:
            yield
        finally:
            done.set()
        sending.result()


@pytest.mark.parametrize("direction", ["upgrade", "downgrade"])
def test_the_table_is_taken_over_with_no_moment_without_rules(cluster, tmp_path, direction):
    first, second = released.environment(), None
    if direction == "downgrade":
        first, second = second, first
    office = unique("office")
    resolve(cluster, office, OFFICE[4], OFFICE[6])
    allowed = {"sourceSets": [office], "interfaces": ["eth0", "cali*"], "ports": [80, OPEN]}
    allows = [rule(each, "Allow", each, **allowed) for each in ("TCP", "UDP")]
    with Edge(cluster, f"--state-dir={tmp_path}", env=first) as edge:
        edge.enforce("allow", *allows, priority=1)
        edge.enforce("audit", rule("trial", ports=[1, 3]), mode="Audit")
        edge.enforce("rest", rule("rest", protocol="Any", sources=[OFFICE[4], STRANGER[4]]))
        saved = tmp_path / "table.msgpack"
        eventually(lambda: saved.exists() and b"rest" in saved.read_bytes())
        before, written = edge.site.table(), saved.read_bytes()
        with nothing_gets_through(edge.site, CLOSED), nothing_is_lost(edge.site, OPEN):
            edge.agent.kill()
            edge.agent.start(env=second)
        assert lists_in(edge.site.table()).isdisjoint(lists_in(before))  # all was compiled anew
        assert "cannot edit" not in edge.agent.log

        edge.agent.kill()  # as at a reboot, with the other's file and no API server
        edge.site.node.nft("flush ruleset")
        saved.write_bytes(written)
        edge.api.cut()
        edge.agent.start(wait=False, env=second)
        eventually(edge.site.table)
        assert (edge.inbound(80, OFFICE[4]), edge.inbound(80)) == (PASSES, DROPPED)
        with nothing_gets_through(edge.site, CLOSED), nothing_is_lost(edge.site, OPEN):
            edge.api.down = False
            eventually(edge.agent.is_ready)
        cluster.delete("NodeFirewall", None)


def lists_in(table):
    return {word for word in table.split() if word.startswith("@list")}
