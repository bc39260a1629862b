"""Who is asking, and when the server may walk the search path for them."""

import threading

import dns.message
import dns.query
import msgspec
import pytest

from controllers.dns.pods.index import Pod, PodIndex
from dataplane.dns.limits import Limits
from dataplane.dns.message.names import from_text
from dataplane.dns.request import ANONYMOUS, Asker
from tests.support.dns import service
from tests.support.dns_policy import answer, in_force, lines, packed, policy, rule
from tests.support.dns_server import Running, namespace
from tests.support.dns_upstream import Upstream, answering, denial, reply_to

FIRST = "shop.svc.cluster.local"
OBJECTS = [
    *map(namespace, ("shop", "tools")),
    service("tools", "git", clusterIP="10.96.0.7"),
    service("shop", "dev", clusterIP="10.96.0.8"),
]


def pod(name, *addresses, namespace="shop", metadata=(), **spec):
    meta = {"name": name, "namespace": namespace, **dict(metadata)}
    status = {"podIPs": [{"ip": each} for each in addresses]}
    return msgspec.convert({"metadata": meta, "spec": spec, "status": status}, Pod)


@pytest.mark.parametrize(
    ("pods", "asker"),
    [
        ([pod("a", "10.0.0.1", "fd00::1")], Asker("shop", True)),
        ([pod("a", "fd00::1", dnsConfig={"searches": ["x"]})], Asker("shop", False)),
        ([pod("a", "fd00::1", dnsPolicy="Default")], Asker("shop", False)),
        ([pod("a", "fd00::1", os={"name": "windows"})], Asker("shop", False)),
        ([pod("a", "fd00::1", metadata={"deletionTimestamp": "now"})], Asker("shop", False)),
        ([pod("a", "fd00::1"), pod("b", "fd00::1")], Asker("shop", False)),
        ([pod("a", "fd00::1"), pod("a", "fd00::1", namespace="tools")], ANONYMOUS),
        ([pod("a", "fd00::1", hostNetwork=True, dnsPolicy="ClusterFirstWithHostNet")], ANONYMOUS),
        ([pod("a", "fd00::1"), pod("a", "fd00::2")], ANONYMOUS),
    ],
)
def test_only_what_is_certain_is_said_of_an_address(pods, asker):
    index = PodIndex(pods)
    assert index.asker_at(packed("fd00::1")) == asker
    for space, names in index.names().items():
        for name in names:
            index.remove((space, name))
    assert (len(index), index.asker_at(packed("fd00::1"))) == (0, ANONYMOUS)


@pytest.fixture(scope="module")
def rig():
    released = threading.Event()

    def behaviour(query):
        name = str(query.question[0].name)
        if name == "slow.example.node.test.":
            released.wait(20)
        if name == "broken.example.node.test.":
            return reply_to(query, code="SERVFAIL")
        if name == "wiki.corp.node.test.":
            return answering("30 A 192.0.2.2")(query)
        is_missing = name.endswith(".node.test.") or name == "gone.example."
        return denial(query) if is_missing else answering("30 A 192.0.2.1", "30 AAAA ::1")(query)

    limits = Limits(search_seconds=2)  # a busy machine must not end a search that would succeed
    with Upstream(behaviour) as upstream, Running(OBJECTS, [upstream], limits=limits) as running:
        pods = PodIndex([pod("a", "127.0.1.1"), pod("b", "127.0.1.2", namespace="tools")])
        running.server.pipeline.askers.know_pods(pods.asker_at)
        running.server.pipeline.search_in([from_text("node.test")])
        yield running
        released.set()


def ask(rig, typed, type_="A", source="127.0.1.1"):
    query = dns.message.make_query(f"{typed}.{FIRST}", type_)
    return lines(dns.query.udp(query, "127.0.0.1", 20, rig.port, source=source))


@pytest.mark.parametrize(
    ("typed", "found", "address"),
    [
        ("www.example", "www.example", "192.0.2.1"),
        ("git.tools", "git.tools.svc.cluster.local", "10.96.0.7"),
        ("git.tools.svc", "git.tools.svc.cluster.local", "10.96.0.7"),
        ("wiki.corp", "wiki.corp.node.test", "192.0.2.2"),
    ],
)
def test_the_first_name_that_exists_answers_and_only_that_pod(rig, typed, found, address):
    for _ in range(2):
        rcode, alias, record = ask(rig, typed)
        assert (rcode, alias) == ("NOERROR", f"{typed}.{FIRST}. 0 CNAME {found}.")
        assert record.endswith(f" A {address}")
        for other in ("127.0.1.2", "127.0.1.3"):
            assert ask(rig, typed, source=other) == ["NXDOMAIN"]


def test_both_families_stop_at_the_same_name(rig):
    assert ask(rig, "wiki.corp", "AAAA") == ["NOERROR"]


@pytest.mark.parametrize(
    ("taken", "rcode"),
    [
        (answer("A 192.0.2.9", names="www.example.node.test", types="A"), "NXDOMAIN"),
        (answer(domains="cluster.local", types="AAAA"), "NXDOMAIN"),
        (rule("dns64", domains="."), "NXDOMAIN"),
        (answer(types="AAAA"), "NOERROR"),
    ],
)
def test_there_is_no_walk_where_rules_could_part_the_families(rig, taken, rcode):
    rig.call(rig.server.enforce, in_force(policy("p", taken)))
    found = ask(rig, "www.example")
    rig.call(rig.server.enforce, in_force())
    assert found[0] == rcode


@pytest.mark.parametrize(
    "typed", ["gone.example", "broken.example", "slow.example", "db", "db-0.dev", "a.b.c.d.e.f"]
)
def test_in_doubt_the_pod_walks_its_own_path(rig, typed):
    assert ask(rig, typed) == ["NXDOMAIN"]
