"""Imported TTL rewrites, DNAMEs and namespace rewrites, beside the real CoreDNS."""

import contextlib

import pytest

from dataplane.dns.request import Asker
from netsteward.demo.process import free_port
from tests.support.dns import ask, code, result
from tests.support.dns_policy import in_force
from tests.support.dns_server import Running
from tests.support.dns_upstream import Upstream, answering, denial
from tests.support.imports import coredns
from tests.support.tools import report

ZONE = """\
$TTL 300
@       SOA ns h 1 2 3 4 20
old     DNAME new
old     A 192.0.2.7
www.new A 192.0.2.8
ftp.new CNAME www.new
"""


def outside(query):
    name = str(query.question[0].name)
    is_absent = name.startswith("gone.") or "{" in name
    return (denial if is_absent else answering("25 A 192.0.2.1"))(query)


@pytest.fixture
def both(tmp_path):
    """Runs directives in both servers, and returns a function that asks each."""

    def start(*directives):
        port, mock = free_port(), stack.enter_context(Upstream(outside))
        lines = "\n".join(("bind 127.0.0.1", *directives, f"forward . {mock}"))
        (tmp_path / "Corefile").write_text(text := f".:{port} {{\n{lines}\n}}\n")
        (tmp_path / "db").write_text(ZONE)
        found = report("dns", "import", tmp_path / "Corefile", tmp_path / "db")
        assert found["notCarriedOver"] == []
        stack.enter_context(coredns(text, tmp_path))
        ours = stack.enter_context(Running(upstreams=[mock]))
        ours.server.pipeline.askers.know_pods(lambda _: Asker("shop"))
        ours.call(ours.server.enforce, in_force(*found["objects"]))
        return lambda *question: [ask(each, *question) for each in (port, ours.port)]

    with contextlib.ExitStack() as stack:
        yield start


def ttls(reply):
    return code(reply), {each.ttl for each in reply.answer or reply.authority}


def test_rewrite_ttl(both):
    ask_both = both(
        "rewrite ttl exact.example 7",
        "rewrite ttl suffix .long.example 600",
        "rewrite continue ttl prefix kept. 9",
        "rewrite name kept.example other.example",
        "rewrite name stopped.example exact.example",
        "rewrite continue name onward.example late.example",
        "rewrite ttl regex ^late\\. 11",
    )
    wanted = {"stopped": 25, "other": 25, "exact": 7, "a.long": 600, "kept": 9, "onward": 11}
    for name, ttl in wanted.items():
        assert list(map(ttls, ask_both(f"{name}.example"))) == [("NOERROR", {ttl})] * 2, name
    assert list(map(ttls, ask_both("gone.long.example"))) == [("NXDOMAIN", {600})] * 2


def test_a_cache_caps_a_rewritten_ttl(both):
    ask_both = both("rewrite ttl a.example 600", "cache 20")
    assert list(map(ttls, ask_both("a.example"))) == [("NOERROR", {20})] * 2


def test_a_dname_in_a_zone_file(both, tmp_path):
    ask_both = both(f"file {tmp_path}/db example.org")
    for question in ("old A", "old DNAME", "www.old A", "www.old CNAME", "ftp.old A"):
        label, type_ = question.split()
        theirs, ours = ask_both(f"{label}.example.org", type_)
        assert ours.answer and (code(ours), ours.answer) == (code(theirs), theirs.answer)


def test_coredns_does_not_fill_in_the_namespace_but_the_imported_rule_does(both):
    rewrite = "rewrite name a.dev.example a.{kubernetes/client-namespace}.example"
    theirs, ours = both("metadata", rewrite)("a.dev.example")
    assert (result(theirs), result(ours)) == (["NXDOMAIN"], ["NOERROR", "192.0.2.1"])
