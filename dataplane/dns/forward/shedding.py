"""Who gives way when too many wait for upstreams. No I/O.

Nothing is counted while there is room. When there is none, each waiting query is weighed by how
many others share its client, its client's namespace, its route and the end of its name. A pod that
floods is heavy by the first, a dead server by the third, and a flood that comes through a node
cache by the last. Of equal weights the newest goes, because the oldest is nearest to its answer.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import chain

from dataplane.dns.forward.route import PendingQuery
from dataplane.dns.message.names import Name

NamespaceOf = Callable[[bytes], str | None]


def heaviest_errands(
    errands: Sequence[PendingQuery], count: int, namespace_of: NamespaceOf
) -> list[PendingQuery]:
    """An errand is as light as its lightest client, and one that nobody waits for goes first."""
    clients = Counter(chain.from_iterable([errand.waiters for errand in errands]))
    of_client = _client_weights(clients, namespace_of).__getitem__
    weights = _shared_weights(errands, [1] * len(errands))
    for position, errand in enumerate(errands):
        waiters = errand.waiters
        weights[position] += min(map(of_client, waiters)) if waiters else 4 * len(errands)
    ranked = sorted(range(len(errands)), key=weights.__getitem__)
    return [errands[position] for position in ranked[len(ranked) - count :]]


def heaviest_waiters(
    errands: Sequence[PendingQuery], count: int, namespace_of: NamespaceOf
) -> list[tuple[PendingQuery, bytes, int]]:
    """Errands, each with a client and the number of its queries there that must go."""
    clients = {
        (position, client): len(waiters)
        for position, errand in enumerate(errands)
        for client, waiters in errand.waiters.items()
    }
    totals: Counter[bytes] = Counter()
    for (_, client), queries in clients.items():
        totals[client] += queries
    of_client = _client_weights(totals, namespace_of)
    shared = _shared_weights(errands, [errand.queries for errand in errands])
    ranked = sorted(clients, key=lambda pair: shared[pair[0]] + of_client[pair[1]])
    chosen = []
    while count and ranked:
        position, client = ranked.pop()
        queries = min(count, clients[position, client])
        chosen.append((errands[position], client, queries))
        count -= queries
    return chosen


def _client_weights(counts: Counter[bytes], namespace_of: NamespaceOf) -> dict[bytes, int]:
    """A client of no known namespace counts as a namespace of its own."""
    namespaces = {client: namespace_of(client) or client for client in counts}
    totals: Counter[str | bytes] = Counter()
    for client, count in counts.items():
        totals[namespaces[client]] += count
    return {client: count + totals[namespaces[client]] for client, count in counts.items()}


def _shared_weights(errands: Sequence[PendingQuery], sizes: Sequence[int]) -> list[int]:
    totals: defaultdict[object, int] = defaultdict(int)
    for errand, size in zip(errands, sizes, strict=True):
        errand.ending = errand.ending or _last_two_labels(errand.name)
        totals[errand.route] += size
        totals[errand.ending] += size
    return [totals[errand.route] + totals[errand.ending] for errand in errands]


def _last_two_labels(name: Name) -> Name:
    second_last = last = offset = 0
    while length := name[offset]:
        second_last, last, offset = last, offset, offset + length + 1
    return name[second_last:]
