"""`dns top` and `dns tap` as processes, on two real replicas. Clients have loopback addresses."""

import contextlib
import json
import signal
import subprocess

import dns.message
import dns.name
import dns.query
import pytest

from netsteward.demo.process import free_port, netsteward
from tests.support.dns import code, service
from tests.support.dns_upstream import Upstream, answering, failing
from tests.support.pods import add_pod
from tests.support.replica import Replica
from tests.support.terminal import Terminal
from tests.support.tools import tool
from tests.support.waiting import eventually

NS = "live-shop"
WEB = f"web.{NS}.svc.cluster.local"
NOISY, QUIET, STRANGER = (f"127.0.7.{n}" for n in range(1, 4))
HOSTILE = dns.name.Name([b"\x1b[2J[red]x\n", b"svc", b"cluster", b"local", b""])
POLICY = {
    "apiVersion": "netsteward.dev/v1alpha1",
    "kind": "ClusterDNSPolicy",
    "metadata": {"name": "live"},
    "spec": {
        "rules": [
            {"name": "no", "match": {"names": ["no.example"]}, "answer": {"rcode": "REFUSED"}}
        ]
    },
}


def ask_as(address, replica, name):
    query = dns.message.make_query(name, "A")
    return code(dns.query.udp(query, "127.0.0.1", 20, replica.dns_port, source=address))


@pytest.fixture(scope="module")
def upstream():
    with Upstream(answering("60 A 192.0.2.1")) as running:
        yield running


@pytest.fixture(scope="module")
def replicas(cluster, crds, upstream):
    cluster.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NS}})
    cluster.create(service(NS, "web"))
    cluster.create(POLICY)
    add_pod(cluster, NS, "noisy", NOISY)
    add_pod(cluster, NS, "quiet", QUIET)
    with contextlib.ExitStack() as stack:
        stack.callback(cluster.delete, "ClusterDNSPolicy", "live")
        stack.callback(cluster.delete, "Namespace", NS)
        started = []
        for _ in range(2):
            debug = f"127.0.0.1:{free_port()}"
            flags = f"--debug-bind-address={debug}", f"--dns-upstreams={upstream}"
            started.append(stack.enter_context(Replica(cluster, "dns", *flags)))
            started[-1].debug = debug
        yield started


def viewers(replica):
    return replica.metric("netsteward_dns_viewers")


@contextlib.contextmanager
def viewing(cluster, replicas, *arguments, **streams):
    """Runs the command from when every replica feeds it."""
    given = [f"--replica={each.debug}" for each in replicas]
    command = netsteward("dns", *arguments, f"--kubeconfig={cluster.plane.kubeconfig}", *given)
    streams = streams or {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    eventually(lambda: not any(map(viewers, replicas)))
    with subprocess.Popen(command, **streams) as process:
        try:
            eventually(lambda: all(map(viewers, replicas)))
            yield process
        finally:
            process.kill()


def test_top_names_the_busiest_pod_over_all_replicas(cluster, replicas):
    first, second = replicas
    with viewing(cluster, replicas, "top", "-ojson", "--duration=4s") as top:
        for _ in range(10):
            ask_as(NOISY, first, f"example.com.{NS}.svc.cluster.local")
            ask_as(NOISY, first, "example.com.svc.cluster.local")
            ask_as(NOISY, second, f"missing.{NS}.svc.cluster.local")
            ask_as(NOISY, second, WEB)
            ask_as(QUIET, second, WEB)
        ask_as(STRANGER, first, WEB)
        found = json.loads(top.communicate()[0])
    assert [(it["address"], it["pod"], it["queries"]) for it in found["clients"]] == [
        (NOISY, f"{NS}/noisy", 40),
        (QUIET, f"{NS}/quiet", 10),
        (STRANGER, None, 1),
    ]
    assert (found["clients"][0]["nxdomain"], found["clients"][0]["searchNoise"]) == (0.75, 0.5)
    assert [(it["namespace"], it["queries"]) for it in found["namespaces"]] == [(NS, 50), (None, 1)]
    assert (found["names"][0]["name"], found["names"][0]["queries"]) == (f"{WEB}.", 21)
    assert (found["sampled"], found["notes"]) == (False, [])


def test_tap_shows_one_pods_queries_with_the_rule_and_the_upstream(cluster, replicas, upstream):
    first, second = replicas
    eventually(lambda: ask_as(STRANGER, second, "no.example") == "REFUSED")
    with viewing(cluster, replicas, "tap", "-ojson", f"--pod={NS}/quiet", "--name=example") as tap:
        ask_as(NOISY, first, "theirs.example")
        ask_as(QUIET, first, WEB)
        ask_as(QUIET, first, "new.example")
        ask_as(QUIET, second, "no.example")
        lines = [json.loads(tap.stdout.readline()) for _ in range(2)]
        tap.send_signal(signal.SIGINT)
        assert (*tap.communicate(), tap.returncode) == ("", "", 0)
    shown = sorted((it["name"], it["pod"], it["rcode"], it["rule"], it["upstream"]) for it in lines)
    assert shown == [
        ("new.example.", f"{NS}/quiet", "NOERROR", "", str(upstream)),
        ("no.example.", f"{NS}/quiet", "REFUSED", "live/no", ""),
    ]


def test_tap_and_explain_name_the_upstream_of_a_servfail_and_what_it_did(
    cluster, replicas, upstream, connection, monkeypatch
):
    monkeypatch.setattr(upstream, "behaviour", failing("REFUSED"))
    with viewing(cluster, replicas, "tap", "--rcode=SERVFAIL") as tap:
        ask_as(QUIET, replicas[0], "broken.example")
        line = tap.stdout.readline()
    assert line.endswith(f"upstream={upstream}  cause=answered REFUSED\n")
    live = "--live", f"--replica={replicas[0].debug}"
    row = tool("explain", "dns", connection, "broken.example.", *live).stdout.splitlines()[-1]
    assert row.split()[1:4] == ["SERVFAIL", "-", str(upstream)] and "(answered REFUSED)" in row


def test_tap_prints_a_hostile_name_as_text(cluster, replicas):
    with viewing(cluster, replicas, "tap", f"--namespace={NS}", "--code=nxdomain") as tap:
        ask_as(STRANGER, replicas[0], "other.svc.cluster.local")
        ask_as(NOISY, replicas[0], WEB)
        ask_as(NOISY, replicas[0], HOSTILE)
        line = tap.stdout.readline().removesuffix("\n")
    assert line.isprintable()
    assert line.split()[1:4] == [f"{NS}/noisy", "A", "NXDOMAIN"]
    assert line.endswith("[red]x\\010.svc.cluster.local.")


def test_top_draws_a_live_table_on_a_terminal(cluster, replicas):
    def shown():
        ask_as(NOISY, replicas[0], HOSTILE)
        lines = terminal.lines()
        return "100%" in lines[3] and lines

    with (
        Terminal(100, 12) as terminal,
        viewing(cluster, replicas, "top", "--by=name", **terminal.streams) as top,
    ):
        headline, _, headers, row, *_ = eventually(shown)
        top.send_signal(signal.SIGINT)
        assert top.wait() == 0
    assert "on 2 replicas" in headline
    assert headers.split()[:3] == ["NAME", "QUERIES/S", "NXDOMAIN"]
    assert row.startswith("\\027[2j[red]x\\010.svc.cluster.local.")


def test_names_are_served_on_the_debug_address_alone(replicas):
    assert [replicas[0].http(f"/dns/{view}").status_code for view in ("top", "tap")] == [404, 404]
    refused = tool("run", "--debug-bind-address=0.0.0.0:8082", code=2)
    assert "not on loopback" in refused.stderr


def test_a_replica_that_cannot_be_read_is_named(replicas, connection):
    dead = f"127.0.0.1:{free_port()}"
    arguments = "dns", "top", connection, "--duration=500ms", f"--replica={dead}"
    assert dead in tool(*arguments, code=1).stderr
    assert f"left out {dead}" in tool(*arguments, f"--replica={replicas[0].debug}").stdout
