"""The part of the table that brings pods' connections out of the cluster to their rules. No I/O.

    forward -> pods_new -> pods_known -> each section whose set has the sender
                  '-> the queue, until the agent knows the sender. In Audit: all sections.

The sections for pods are not listed in the node's own base chains. So an agent that knows nothing
of pods drops them, and never takes them for the node's.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from ipaddress import ip_network
from typing import NamedTuple

from dataplane.netlink.neighbours import Link
from dataplane.nft.compile import conditions, lookups
from dataplane.nft.compile.conditions import address_set_key
from dataplane.nft.model.rules import AddressSet, Firewall, IpAddress, spans_of
from dataplane.nft.netlink import expressions as ex
from dataplane.nft.netlink.expressions import Code
from dataplane.nft.netlink.objects import Chain, Hook, Object, Rule, Set
from dataplane.nft.netlink.uapi import NFT_REG32_SIZE, RTN_BROADCAST, RTN_MULTICAST

QUEUE = lookups.QUEUE + 1
INTERFACE_KINDS = "veth", "bridge"
"""Those by which the packets of pods arrive."""
SENDERS = "pods:senders"
"""Stands for the known senders, among the names of AddressSets."""
HOOK: Hook = "forward"
HEADINGS = "pods_known"
"""The chain that lists the sections."""

_NEW = "pods_new"
_LINK_LOCAL = list(spans_of([ip_network("fe80::/10")], 6))
_SENDERS, _CLUSTER = address_set_key(SENDERS), address_set_key("netsteward-cluster")
_HOLD, _UPLINKS = f"{_SENDERS}_hold", f"{_SENDERS}_uplinks"


class Selection(NamedTuple):
    """The pods that a section is for."""

    audit: bool
    sets: tuple[str, ...]
    """The names of its sets of pods: the firewall's own, and then those of its rules."""

    @property
    def needs(self) -> frozenset[str]:
        return frozenset([_SENDERS, _CLUSTER, *map(address_set_key, self.sets)])


def rules_chain(key: str) -> str:
    return f"{key}_podrules"


def section_objects(key: str, firewall: Firewall, pods: AddressSet) -> list[Object]:
    """What a section for pods has besides its rules."""
    named = (it.name for rule in firewall.rules for it in rule.match.source_sets)
    sets = dict.fromkeys([pods.name, *(it for it in named if it.startswith("pods:"))])
    note = lookups.notes(f"{key}_selection", [["audit" if firewall.audit else "enforce", *sets]])
    return [Chain(rules_chain(key)), *note]


def selection_in(key: str, objects: Iterable[Object]) -> Selection | None:
    lines = lookups.noted(f"{key}_selection", objects)
    return next((Selection(mode == "audit", tuple(sets)) for mode, *sets in lines), None)


def selected(name: str, addresses: Iterable[IpAddress]) -> list[Set]:
    return conditions.address_set(AddressSet(name, tuple(map(ip_network, addresses))))


def senders(known: Mapping[IpAddress, Link], uplinks: Iterable[int], hold: Code) -> list[Object]:
    """The senders whose sets of pods are known, and what holds the packets of all others."""
    index = ex.IN_INDEX.type
    objects: list[Object] = [Chain(_HOLD), Rule(_HOLD, hold)]
    objects.append(Set.exactly(_UPLINKS, index, map(index.encode, uplinks)))
    for family in ex.ADDRESS:
        keys = (
            index.encode(link.interface)
            + link.mac.ljust(2 * NFT_REG32_SIZE, b"\0")
            + address.packed
            for address, link in known.items()
            if address.version == family
        )
        key = ex.concatenation(_sender(family))
        objects.append(Set.exactly(f"{_SENDERS}_{family}", key, keys))
    return objects


def base_chains(sections: Sequence[tuple[str, str, Selection]], priority: int) -> Iterator[Object]:
    """Leads to these sections, each of which is given with its key and its heading."""
    yield from (Chain(HOOK, HOOK, priority, "accept", "filter"), Chain(_NEW), Chain(HEADINGS))
    yield Rule(HOOK, ex.IS_ESTABLISHED + ex.ACCEPT, "established")
    yield Rule(HOOK, ex.IS_REDIRECTED + ex.ACCEPT, "to a Service")
    yield from (Rule(HOOK, ex.IN_KIND.is_named(it) + ex.goto(_NEW)) for it in INTERFACE_KINDS)
    yield Rule(_NEW, ex.IN_INDEX.is_in(_UPLINKS) + ex.ACCEPT, "not from a pod")
    # With br_netfilter, this hook also sees what a bridge passes between its own ports.
    to_many = (ex.ADDRESS_TYPE.destination.equals(it) for it in (RTN_MULTICAST, RTN_BROADCAST))
    to_link = ex.IS_FAMILY[6] + ex.ADDRESS[6].destination.is_within(_LINK_LOCAL)
    yield from (Rule(_NEW, it + ex.ACCEPT, "on the link") for it in (*to_many, to_link))
    for family, (source, destination) in ex.ADDRESS.items():
        is_family = ex.IS_FAMILY[family]
        is_inside = destination.is_in(f"{_CLUSTER}_{family}")
        yield Rule(_NEW, is_family + is_inside + ex.ACCEPT, "within the cluster")
        is_known = ex.IS_ETHERNET + ex.is_in(f"{_SENDERS}_{family}", _sender(family))
        yield Rule(_NEW, is_family + is_known + ex.goto(HEADINGS), "known sender")
        for key, heading, selection in sections:
            is_selected = source.is_in(f"{address_set_key(selection.sets[0])}_{family}")
            yield Rule(HEADINGS, is_family + is_selected + ex.jump(rules_chain(key)), heading)
    if all(selection.audit for _, _, selection in sections):  # then nothing may be held up
        yield from (Rule(_NEW, ex.jump(rules_chain(key)), "unknown sender") for key, *_ in sections)
    else:
        yield Rule(_NEW, ex.goto(_HOLD), "unknown sender")


def _sender(family: int) -> list[ex.Field]:
    return [ex.IN_INDEX, ex.SOURCE_MAC, ex.ADDRESS[family].source]
