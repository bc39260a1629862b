"""The part of the table that shows the agent DNS queries, and holds their replies. No I/O.

A query is only copied, since the kernel can lose a queued packet whose connection is still new. A
reply is held only while the agent's heartbeat is fresh, so an agent that is stuck stops no lookup.

The table also says, in comments, which names and pods its sets are for. So a new agent goes on
filling the sets of rules that it has never read.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from ipaddress import ip_address, ip_network
from itertools import product
from typing import NamedTuple

from dataplane.nft.compile.conditions import NameList
from dataplane.nft.model.failsafes import LOOPBACK, PROBE_MARK, Peer
from dataplane.nft.model.rules import ADDRESS_BITS, PROTOCOL_NUMBERS, IpAddress, Network, spans_of
from dataplane.nft.netlink import expressions as ex
from dataplane.nft.netlink import uapi
from dataplane.nft.netlink.expressions import Code
from dataplane.nft.netlink.objects import MAX_COMMENT, Chain, Object, Rule, Set

KEY = "setdns"
"""The part's key, which starts the name of each of its objects."""
QUEUE = 28243
"""The number of the queue, and of the log group."""
NODE_ASKS, POD_ASKS, LATE_REPLY = "node asks", "pod asks", "late reply"
"""The labels of copied packets."""
HEARTBEAT, ALIVE_SECONDS = ("127.0.0.1", 9), 1
"""Where the agent sends a datagram with its mark, and how long it then counts as alive."""
PACKETS_PER_SECOND, _BURST = 10_000, 2_000
"""The queries and replies of one pod. More pass unseen, so that it cannot fill the queue."""

_PRIORITY = -90  # after DNAT at -100, where a reply gets its client's own address back
DNS_PORT = 53
_ALIVE, _PODS = f"{KEY}_alive", f"{KEY}_pods"
_ANY_KEY = ex.MARK.masked(0, xor=1)
_IS_UDP, _IS_TCP = (ex.PROTOCOL.equals(PROTOCOL_NUMBERS[each]) for each in ("UDP", "TCP"))
_IS_TRACKED = ex.ORIGINAL_PORT.equals(DNS_PORT)
# The node cache turns connection tracking off for its addresses.
_IS_UNTRACKED_QUERY = ex.IS_UNTRACKED + ex.PORT.destination.equals(DNS_PORT)
_IS_UNTRACKED_REPLY = ex.IS_UNTRACKED + ex.PORT.source.equals(DNS_PORT)


@dataclass(frozen=True)
class Pod:
    uid: str
    """Empty while it is not certain which pod has the addresses."""
    addresses: tuple[IpAddress, ...]
    sets: frozenset[str]
    """The keys of the sets of pods that it is in."""


class Scope(NamedTuple):
    """What a table asks of the agent."""

    lists: frozenset[NameList] = frozenset()
    pods: Sequence[Pod] = ()
    has_part: bool = False
    """Whether it hands any packet over."""


def part(
    hold: Code,
    resolvers: Sequence[Network],
    lists: Iterable[NameList],
    pods: Sequence[Pod],
    endpoints: Sequence[Peer] = (),
) -> list[Object]:
    """Hands over the lookups of those whom the lists are for, and of senders not yet known.

    `endpoints` may answer in place of the resolvers that are Services.
    """
    clients = {each.clients for each in lists}
    others = [ip_network(it) for pod in pods if not pod.sets & clients for it in pod.addresses]
    objects: list[Object] = [Set(_ALIVE, _ANY_KEY.type, ("dynamic", "timeout"), 16, ALIVE_SECONDS)]
    for family, (field, _) in ex.ADDRESS.items():
        ours = (each for each in endpoints if each.address.version == family)
        keys = (it.address.packed + it.port.to_bytes(2) + bytes(2) for it in ours)
        with_port = ex.concatenation([field, ex.PORT.source])
        objects += (
            Set.of(f"{KEY}_trusted{family}", field.type, spans_of(resolvers, family)),
            Set.exactly(f"{KEY}_endpoints{family}", with_port, keys),
            Set.of(f"{KEY}_others{family}", field.type, spans_of(others, family)),
            Set(f"{KEY}_rates{family}", field.type, ("dynamic", "timeout"), 4096, 2),
        )
    objects += _base_chains()
    objects += _chain("answered", _by_server())
    objects += _chain("sort", _sorting())
    asks = {NODE_ASKS: ex.copy(QUEUE, NODE_ASKS), POD_ASKS: ex.copy(QUEUE, POD_ASKS)}
    openers = _IS_TCP + ex.IS_NO_BARE_SYN + ex.ACCEPT  # the handshake stands for TCP's queries
    objects += _chain("query", [openers, *_by_client(0, clients, *asks.values())])
    objects += _chain("reply", _by_client(1, clients, _goto("hold"), _goto("hold")))
    objects += _chain("hold", [_ANY_KEY.is_in(_ALIVE) + hold, ex.copy(QUEUE, LATE_REPLY)])
    lines = (
        [pod.uid, "/".join(map(str, pod.addresses)), *sorted(pod.sets & clients)]
        for pod in pods
        if pod.sets & clients
    )
    return [*objects, *notes(_PODS, lines)]


def pods_in(objects: Iterable[Object]) -> list[Pod]:
    """The pods whose lookups a `part` hands over."""
    return [
        Pod(uid, tuple(map(ip_address, addresses.split("/"))), frozenset(sets))
        for uid, addresses, *sets in noted(_PODS, objects)
    ]


def note_lists(key: str, lists: Iterable[NameList]) -> list[Object]:
    """The objects in which the section with this key keeps its lists of names."""
    return notes(f"{key}_names", ([each.clients or "node", *each.names] for each in lists))


def lists_in(key: str, objects: Iterable[Object]) -> list[NameList]:
    lines = noted(f"{key}_names", objects)
    return [NameList(clients.removeprefix("node"), tuple(names)) for clients, *names in lines]


def _base_chains() -> Iterator[Object]:
    kinds = _IS_TRACKED, _IS_UNTRACKED_QUERY, _IS_UNTRACKED_REPLY
    is_dns = [b"".join(each) for each in product((_IS_UDP, _IS_TCP), kinds)]
    is_beat = ex.MARK.equals(PROBE_MARK) + _IS_UDP + ex.PORT.destination.equals(HEARTBEAT[1])
    beat = is_beat + ex.update(_ALIVE, [_ANY_KEY]) + ex.DROP
    yield Chain(f"{KEY}_output", "output", _PRIORITY, "accept", "filter")
    yield Rule(f"{KEY}_output", beat, "heartbeat of the agent")
    yield from (Rule(f"{KEY}_output", each + _goto("sort")) for each in is_dns)
    yield Chain(f"{KEY}_prerouting", "prerouting", _PRIORITY, "accept", "filter")
    yield from (Rule(f"{KEY}_prerouting", each + _goto("arrived")) for each in is_dns)
    was_seen = ex.INTERFACE["Ingress"].is_named(LOOPBACK)
    # A pod with a raw socket could send its own reply, in the resolver's name.
    is_forged = (ex.IN_KIND.is_named(each) + ex.HAS_NO_WAY_BACK for each in ("veth", "bridge"))
    unread = (each + ex.ACCEPT for each in (was_seen, *is_forged))
    yield from _chain("arrived", [*unread, ex.IS_REPLY + _goto("answered"), _goto("sort")])


def _by_server() -> Iterator[Code]:
    """Finds the replies that a trusted server sent. NAT has not yet changed their source.

    Any Service can take a resolver's address, even a cluster IP, by its `externalIPs`. Its endpoint
    may be a trusted address too, with a port that leads elsewhere, as a NodePort does.
    """
    for family, (source, _) in ex.ADDRESS.items():
        is_resolver = source.is_in(f"{KEY}_trusted{family}") + ex.PORT.source.equals(DNS_PORT)
        is_endpoint = ex.is_in(f"{KEY}_endpoints{family}", [source, ex.PORT.source])
        yield from (ex.IS_FAMILY[family] + it + _goto("sort") for it in (is_resolver, is_endpoint))


def _sorting() -> Iterator[Code]:
    """Finds the queries that were addressed to a trusted resolver, and their replies."""
    for family, (source, destination) in ex.ADDRESS.items():
        trusted, is_family = f"{KEY}_trusted{family}", ex.IS_FAMILY[family]
        is_ours = is_family + ex.ORIGINAL_DESTINATION[family].is_in(trusted)
        yield is_ours + ex.IS_REPLY + _goto("reply")
        yield is_ours + _goto("query")
        yield is_family + _IS_UNTRACKED_REPLY + source.is_in(trusted) + _goto("reply")
        yield is_family + _IS_UNTRACKED_QUERY + destination.is_in(trusted) + _goto("query")


def _by_client(end: int, clients: set[str], for_node: Code, for_pod: Code) -> Iterator[Code]:
    """Acts on the packets of the clients, whose address is at this end."""
    is_node = ex.ADDRESS_TYPE[end].equals(uapi.RTN_LOCAL)
    if "" in clients:
        yield is_node + for_node
    if clients - {""}:
        yield is_node + ex.ACCEPT
        for family in ADDRESS_BITS:
            client, is_family = ex.ADDRESS[family][end], ex.IS_FAMILY[family]
            yield is_family + client.is_in(f"{KEY}_others{family}") + ex.ACCEPT
            rate = ex.limit(PACKETS_PER_SECOND, 1, _BURST)
            yield is_family + ex.update(f"{KEY}_rates{family}", [client], rate) + for_pod


def _chain(name: str, rules: Iterable[Code]) -> list[Object]:
    return [Chain(f"{KEY}_{name}"), *(Rule(f"{KEY}_{name}", each) for each in rules)]


def _goto(name: str) -> Code:
    return ex.goto(f"{KEY}_{name}")


def notes(chain: str, lines: Iterable[Sequence[str]]) -> list[Object]:
    """A chain that no packet enters, with lines of words in the comments of its rules."""
    text = "".join(" ".join(re.sub(r"[^\w.*:/-]", "?", it) for it in line) + "," for line in lines)
    parts = (text[at : at + MAX_COMMENT] for at in range(0, len(text), MAX_COMMENT))
    return [Chain(chain), *(Rule(chain, ex.RETURN, each) for each in parts)] if text else []


def noted(chain: str, objects: Iterable[Object]) -> list[list[str]]:
    text = "".join(it.comment for it in objects if isinstance(it, Rule) and it.chain == chain)
    return [line.split(" ") for line in text.split(",")[:-1]]
