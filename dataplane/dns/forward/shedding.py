"""Chooses whom to refuse when too many wait for upstreams. No I/O.

Nothing is counted while there is room. When there is none, each waiting query is weighed by how
many others share its client, its client's namespace, its route and the end of its name. A pod that
floods is heavy by the first, a dead server by the third, and a flood that comes through a node
cache by the last. Of equal weights the newest goes, because the oldest is nearest to its answer.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import chain

from dataplane.dns.forward.pending import PendingQuery
from dataplane.dns.message.names import Name

NamespaceOf = Callable[[bytes], str]
"""From a client's packed address to its namespace, which is empty if it is not known."""


def heaviest_queries(
    queries: Sequence[PendingQuery], count: int, namespace_of: NamespaceOf
) -> list[PendingQuery]:
    """Chooses queries. Each is as light as its lightest client; those with none go first."""
    clients = Counter(chain.from_iterable([query.waiters for query in queries]))
    of_client = _client_weights(clients, namespace_of).__getitem__
    weights = _shared_weights(queries, [1] * len(queries))
    for position, query in enumerate(queries):
        waiters = query.waiters
        weights[position] += min(map(of_client, waiters)) if waiters else 4 * len(queries)
    ranked = sorted(range(len(queries)), key=weights.__getitem__)
    return [queries[position] for position in ranked[len(ranked) - count :]]


def heaviest_waiters(
    queries: Sequence[PendingQuery], count: int, namespace_of: NamespaceOf
) -> list[tuple[PendingQuery, bytes, int]]:
    """Chooses queries, each with a client and the number of its waiters there that must go."""
    clients = {
        (position, client): len(waiters)
        for position, query in enumerate(queries)
        for client, waiters in query.waiters.items()
    }
    totals: Counter[bytes] = Counter()
    for (_, client), waiting in clients.items():
        totals[client] += waiting
    of_client = _client_weights(totals, namespace_of)
    shared = _shared_weights(queries, [query.waiter_count for query in queries])
    ranked = sorted(clients, key=lambda pair: shared[pair[0]] + of_client[pair[1]])
    chosen = []
    while count and ranked:
        position, client = ranked.pop()
        going = min(count, clients[position, client])
        chosen.append((queries[position], client, going))
        count -= going
    return chosen


def _client_weights(counts: Counter[bytes], namespace_of: NamespaceOf) -> dict[bytes, int]:
    """Adds its namespace's count to each client's. One of no known namespace is its own."""
    namespaces = {client: namespace_of(client) or client for client in counts}
    totals: Counter[str | bytes] = Counter()
    for client, count in counts.items():
        totals[namespaces[client]] += count
    return {client: count + totals[namespaces[client]] for client, count in counts.items()}


def _shared_weights(queries: Sequence[PendingQuery], sizes: Sequence[int]) -> list[int]:
    totals: defaultdict[object, int] = defaultdict(int)
    for query, size in zip(queries, sizes, strict=True):
        query.ending = query.ending or _last_two_labels(query.question.name)
        totals[query.route] += size
        totals[query.ending] += size
    return [totals[query.route] + totals[query.ending] for query in queries]


def _last_two_labels(name: Name) -> Name:
    second_last = last = offset = 0
    while length := name[offset]:
        second_last, last, offset = last, offset, offset + length + 1
    return name[second_last:]
