"""What holds for any cluster."""

from collections import Counter
from ipaddress import ip_network

import dns.edns
import dns.message
import dns.name
import dns.reversename
from hypothesis import given, settings
from hypothesis import strategies as st

from api.dnsconfig import DnsConfig
from controllers.dns import watches
from controllers.dns.zone.publisher import Publisher
from controllers.dns.zone.records import dashed, undashed
from dataplane.dns.forward.cache import key_suffix
from dataplane.dns.forward.forwarding import Forwarding
from dataplane.dns.message.names import ROOT, from_text
from dataplane.dns.message.response import parse_response
from tests.support.dns import alias, endpoint, endpoint_slice, headless, service
from tests.support.dns_fuzzing import check_query, essence, sample_authority
from tests.support.dns_server import dns_settings, explainer, namespace, view_of, without_sockets
from tests.support.dns_upstream import reply_to

TYPES = 1, 2, 5, 6, 12, 16, 28, 33, 65, 255
CIDRS = ip_network("10.0.0.0/15"), ip_network("fd00::/8")
ADDRESSES = [f"10.{each % 3}.0.{each}" for each in range(50)], ["fd00::", "fd00::1", "::2"]

namespaces, names = st.sampled_from(["one", "fed"]), st.sampled_from("abc")
ports = st.lists(
    st.fixed_dictionaries(
        {
            "name": st.sampled_from(["", "http", "x" * 63]),
            "port": st.sampled_from([80, 81, None]) | st.integers(-(2**31), 2**31 - 1),
            "protocol": st.sampled_from(["TCP", "UDP"]),
        }
    ),
    max_size=2,
)


def endpoints(addresses):
    return st.lists(
        st.builds(
            lambda found, hostname, ready: endpoint(*found, hostname=hostname, ready=ready),
            st.lists(st.sampled_from(addresses), min_size=1, max_size=2),
            st.none() | names,
            st.none() | st.booleans(),
        ),
        max_size=3,
    ) | st.just([endpoint(each) for each in addresses])


cluster_ips = st.lists(st.sampled_from(ADDRESSES[0][:2] + ADDRESSES[1]), min_size=1, max_size=2)
targets = st.sampled_from(["a.one.svc.cluster.local", "b.fed.svc.cluster.local.", "x.example"])
objects = st.one_of(
    st.builds(namespace, namespaces),
    st.builds(service, namespaces, names, clusterIPs=cluster_ips, ports=ports),
    st.builds(alias, namespaces, names, targets | st.just("192.0.2.7")),
    st.builds(headless, namespaces, names),
    st.builds(
        endpoint_slice, namespaces, names, names, st.one_of(*map(endpoints, ADDRESSES)), ports
    ),
)
with_endpoints = st.builds(
    lambda space, name, found, offered: [
        headless(space, name),
        endpoint_slice(space, name, name, found, offered),
    ],
    namespaces,
    names,
    st.one_of(*map(endpoints, ADDRESSES)),
    ports,
)
clusters = st.builds(list.__add__, with_endpoints, st.lists(objects, max_size=8))
configs = st.sampled_from(
    [DnsConfig(), DnsConfig(federations={"fed": "f.example"}, hosts={"x.example": ("10.0.0.1",)})]
)


def names_around(authority):
    """Those that exist, and their near misses."""
    seeds = ["1-2-3-4.one.pod", "a.one.fed.svc", "a.b.c.svc", "_http._tcp.a.one.svc"]
    found = {*sorted(authority.names)[:: max(1, len(authority.names) // 25)]}
    found |= {from_text(each, authority.domain) for each in seeds}
    found |= {from_text(each) for each in ("9.9.0.10.in-addr.arpa", "0.0.d.f.ip6.arpa")}
    below = {from_text(label, name) for name in found for label in ("a", "_tcp", "1")}
    return sorted(found | below)


@settings(max_examples=60)
@given(clusters, configs, st.booleans())
def test_nxdomain_holds_for_every_type_and_every_name_below(cluster, config, pods):
    authority = explainer(
        cluster, config, dns_pods="insecure" if pods else "disabled", dns_reverse_cidrs=CIDRS
    ).authority
    for name in names_around(authority):
        answers = {type_: authority.lookup(name, type_) for type_ in TYPES}
        if None in answers.values():
            assert set(map(type, answers.values())) == {type(None)}
            continue
        (rcode,) = {answer.rcode for answer in answers.values()}
        above = authority.lookup(name[name[0] + 1 :], 1)
        assert above is None or above.rcode != 3 or rcode == 3
        typed = {each for type_ in TYPES[:-1] for each in answers[type_].records}
        assert set(answers[255].records) == typed
        for answer in answers.values():
            assert len(set(answer.records)) == len(answer.records)
            assert answer.records or rcode == 2 or [each.type for each in answer.authority] == [6]


forms = st.fixed_dictionaries(
    {"flags": st.sampled_from([0, 0x100, 0x120, 0x110])},
    optional={
        "payload": st.sampled_from([0, 600, 1232, 8000]),
        "want_dnssec": st.booleans(),
        "options": st.lists(st.just(dns.edns.GenericOption(10, bytes(8))), max_size=2),
    },
)


@settings(max_examples=25)
@given(clusters, configs, forms, st.booleans(), st.randoms(use_true_random=True))
def test_the_precompiled_path_gives_the_general_paths_message(cluster, config, form, tcp, random):
    authority = explainer(cluster, config, dns_reverse_cidrs=CIDRS).authority
    precompiled = Counter()
    with without_sockets(authority) as server:
        responder = server.responder(tcp)
        for name in names_around(authority):
            mixed = bytes(random.choice([*bytes([each]).upper(), each]) for each in name)
            for type_ in (1, 33, random.choice(TYPES)) if name in authority.names else (1,):
                query = dns.message.make_query(dns.name.from_wire(mixed, 0)[0], type_, **form)
                precompiled[name in authority.names] += bool(
                    check_query(responder, query.to_wire())
                )
    assert precompiled[True] > 5 and precompiled[False] > 5  # stored names, and denials


@settings(max_examples=40)
@given(forms, st.integers(1, 60), st.booleans(), st.sampled_from(["", "AD"]))
def test_both_paths_give_what_the_upstream_said(form, count, tcp, flags):
    query = dns.message.make_query("Www.Example", "A", **form)
    addresses = (f"cdn.example. 30 A 192.0.2.{each}" for each in range(count))
    said = reply_to(query, "30 CNAME cdn.example.", *addresses, flags=flags).to_wire(max_size=9999)
    name, dnssec_ok = from_text("www.example"), bool(form.get("want_dnssec"))
    with without_sockets(sample_authority()) as server:
        list(server.route({ROOT: Forwarding((("no-address.example", 53),))}))
        entry = parse_response(said, name, 1, dnssec_ok)
        server.cache.put(name + key_suffix(1, query.flags, dnssec_ok), entry, 1e12)
        fast = check_query(server.responder(tcp), query.to_wire())
    if tcp or count < 20:
        assert fast is not None
        assert essence(fast)[2] == essence(said)[2]
        wants_ad = dnssec_ok or query.flags & 0x20
        assert bool(fast[3] & 0x20) == bool(flags and wants_ad)


@settings(max_examples=40)
@given(st.lists(clusters, min_size=2, max_size=4))
def test_any_history_ends_like_a_fresh_start_and_moves_the_serial_only_with_the_records(history):
    def content(authority):
        return {
            name: {each for each in authority.records_of(name) if each.type != 6}
            for name in authority.names
        }

    publisher = Publisher(dns_settings(), 0)
    authority, keys = publisher.authority, [(n, s) for n in ("one", "fed") for s in "abc"]
    authority.complete = True
    with without_sockets(authority) as server:
        responder = server.responder(tcp=True)
        for view in map(view_of, history):
            for key in keys:
                before, serial = content(authority), authority.serial(authority.domain)
                stores = [view[each] for each in watches.SLICES]
                list(publisher.domains[0].publish(key, view[watches.SERVICES].get(key), stores, 0))
                after = content(authority)
                changed = {n for n in before | after if before.get(n) != after.get(n)}
                assert (authority.serial(authority.domain) != serial) == any(
                    map(authority.apex_of, changed)
                )
            for space, name in keys:  # also leaves templates for the next change to outdate
                for type_ in ("A", "SRV"):
                    query = dns.message.make_query(f"{name}.{space}.svc.cluster.local", type_)
                    fast = check_query(responder, query.to_wire())
                    is_alias = authority.records_of(query.question[0].name.to_wire(), 5)
                    assert fast or is_alias or type_ == "SRV"  # which may be wide
    services_only = [each for each in history[-1] if each["kind"] != "Namespace"]
    assert content(authority) == content(explainer(services_only).authority)


def test_the_first_lists_do_not_run_the_serial_ahead_of_the_clock():
    """Or it would go back whenever a replica starts with fewer Services than the last one had."""
    publisher = Publisher(dns_settings(), now := 1000)
    for number in range(50):
        publisher.namespace(f"team-{number}", True, now)
    assert publisher.authority.serial(publisher.authority.domain) == now


def test_a_name_that_stays_is_never_denied_during_a_large_change():
    def state(first, second):
        many = [
            [endpoint(f"10.{part}.{n // 250}.{n % 250}") for n in range(400)] for part in (0, 1)
        ]
        return view_of(
            [
                headless("one", "a"),
                endpoint_slice("one", first, "a", many[0]),
                endpoint_slice("one", second, "a", many[1]),
            ]
        )

    publisher, key = Publisher(dns_settings(), 0), ("one", "a")
    for view in (state("x", "y"), state("y", "z")):
        before = set(publisher.authority.names)
        for _ in publisher.domains[0].publish(
            key, view[watches.SERVICES].get(key), [view[watches.SLICES[1]]], 0
        ):
            assert len(publisher.authority.names) >= len(before)
    assert set(publisher.authority.names) == before and len(before) > 1600


@given(
    st.ip_addresses() | st.ip_addresses(network="::ffff:0:0/96") | st.ip_addresses(network="::/120")
)
def test_a_dashed_address_is_a_label_that_reads_back(address):
    label = dashed(address.packed)
    assert label == label.strip("-") and "." not in label
    assert undashed(label) == address.packed
