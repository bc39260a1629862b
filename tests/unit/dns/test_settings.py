"""Flags, resolv.conf, reverse zones and routes."""

from ipaddress import ip_network
from pathlib import Path

import click
import pytest

from api.dnsconfig import parse_config
from controllers.dns.forward.routing import forwarding_table
from dataplane.dns.forward.forwarding import Forwarding
from dataplane.dns.forward.resolvconf import nameservers
from dataplane.dns.message.names import to_text
from dataplane.dns.message.reverse import reverse_zones
from netsteward.process.roles import RUN

RESOLV_CONF = """\
nameserver 192.0.2.1 # the office
# nameserver 192.0.2.66
; nameserver 192.0.2.66
search corp.example
options ndots:5 timeout:1
\tnameserver\tfe80::1%eth0\t
nameserver 192.0.2.1
nameserver
nameserver resolver.example
nameserver 192.0.2.9:0
nameserver [::1]:5353
nameserver 2001:DB8:0::53;old"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "  \n\n", "\r"])
def test_resolv_conf_as_systems_write_it(encoding, newline):
    assert nameservers(RESOLV_CONF.replace("\n", newline).encode(encoding)) == (
        ("192.0.2.1", 53),
        ("fe80::1%eth0", 53),
        ("::1", 5353),
        ("2001:db8::53", 53),
    )


def test_a_comment_in_another_encoding_does_no_harm():
    assert nameservers(b"# g\xe9n\xe9r\xe9\nnameserver 192.0.2.1\n") == (("192.0.2.1", 53),)


@pytest.mark.parametrize(
    ("flag", "field", "value"),
    [
        ("--dns-upstreams=none", "dns_upstreams", ()),
        ("--dns-upstreams=/not/here/yet", "dns_upstreams", (Path("/not/here/yet"),)),
        ("--dns-upstreams=192.0.2.1, [::1]:54,", "dns_upstreams", (("192.0.2.1", 53), ("::1", 54))),
        ("--cluster-domain=K8s.Example.", "cluster_domain", "k8s.example"),
        ("--dns-reverse-cidrs=10.96.0.1/12", "dns_reverse_cidrs", (ip_network("10.96.0.0/12"),)),
        ("--dns-pods=disabled", "dns_pods", "disabled"),
    ],
)
def test_flags(flag, field, value):
    assert getattr(RUN.parse([flag]), field) == value


@pytest.mark.parametrize(
    "flag",
    [
        "--dns-upstreams=",
        "--dns-upstreams=192.0.2.1:0",
        "--dns-upstreams=resolver.example",
        "--dns-upstreams=tls://192.0.2.1",
        "--dns-reverse-cidrs=10.0.0.0/33",
        "--cluster-domain=a..b",
        "--dns-ttl=-1",
        "--dns-pods=secure",
        "--dns-log=all",
    ],
)
def test_a_bad_value_names_its_flag(flag):
    with pytest.raises(click.UsageError) as error:
        RUN.parse([flag])
    assert flag.partition("=")[0] in error.value.format_message()


@pytest.mark.parametrize(
    ("ranges", "zones"),
    [
        ("10.0.0.0/8 10.96.0.0/12", ["10.in-addr.arpa."]),
        ("10.96.0.0/15", ["96.10.in-addr.arpa.", "97.10.in-addr.arpa."]),
        ("192.0.2.2/31", ["2.2.0.192.in-addr.arpa.", "3.2.0.192.in-addr.arpa."]),
        ("fc00::/7", ["c.f.ip6.arpa.", "d.f.ip6.arpa."]),
        ("0.0.0.0/0", ["in-addr.arpa."]),
    ],
)
def test_reverse_zones_cover_the_ranges_and_no_more(ranges, zones):
    assert list(map(to_text, reverse_zones(map(ip_network, ranges.split())))) == zones


def test_a_stub_domains_only_server_is_not_looked_up_in_that_domain():
    stubs = '{"corp": ["ns.corp"], "lab": ["ns.lab", "192.0.2.2"]}'
    table = forwarding_table(
        parse_config({"stubDomains": stubs}, "cluster.local"), (("::1", 53),), Forwarding()
    )
    assert {to_text(domain): [host for host, _ in it.servers] for domain, it in table.items()} == {
        ".": ["::1"],
        "corp.": ["ns.corp"],
        "ns.corp.": ["::1"],
        "lab.": ["ns.lab", "192.0.2.2"],
    }
