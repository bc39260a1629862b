"""Follows the node's pods, gives the table its sets of them, and releases the held packets."""

import asyncio
import contextlib
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Set
from functools import lru_cache

import structlog

from api.firewall.pods import RUNNING, Namespace, NetworkedPod, PodSelector
from api.kind import NAMESPACE, POD
from api.meta import show_key
from api.selector import LabelSelector
from api.wording import some_names
from controllers.agent import ebpf
from controllers.agent.firewalls.address_sets import Members
from controllers.agent.pods.held import HeldPackets
from controllers.agent.pods.history import History, Holder
from controllers.agent.pods.senders import Senders, addresses_of
from controllers.agent.table.content import AddressSets
from controllers.agent.watches import Watches
from dataplane.netlink import conntrack, interfaces
from dataplane.netlink.neighbours import Link, neighbours, solicit
from dataplane.nft.compile import lookups
from dataplane.nft.compile import pods as table
from dataplane.nft.compile.conditions import address_set_key
from dataplane.nft.model.rules import IpAddress
from dataplane.nft.netlink import queue
from manager.kube.client import Client
from manager.kube.errors import KubeError
from manager.kube.listing import snapshot
from manager.kube.store import Store
from manager.kube.watch import Watch

log = structlog.get_logger()

NAMESPACES = Watch(NAMESPACE, Namespace, metadata_only=True)
_NO_QUEUE = (
    "this kernel cannot hold a new pod's packets: it needs the modules nfnetlink_queue and "
    "nfnetlink_log, and nft_queue or else nft_compat and xt_NFQUEUE"
)
_FAR_AWAY = "1.0.0.0", "2000::"
"""The routes to these leave by the node's uplinks. Nothing is sent."""
_SECONDS_BETWEEN_LISTS = 0.2
_SECONDS_TO_END = 5.0
"""For the status of a short-lived pod, whose interface is gone already, to say that it ended."""

_Selector = Callable[[NetworkedPod], frozenset[str] | None]
"""The names of the sets that a pod is in, or None while its namespace is not known."""


class PodTracker:
    def __init__(
        self, node: str, client: Client, watches: Watches, wake: Callable[[], None]
    ) -> None:
        self.clients: list[lookups.Pod] = []
        """The pods that the sets of the last `look_up` know."""
        self.history = History()
        self._watch = Watch(POD, NetworkedPod, fields=f"spec.nodeName={node},{RUNNING}")
        self._client = client
        self._watches = watches
        self._wake = wake
        self._senders = Senders()
        self._held: HeldPackets | None = None
        self._listing: asyncio.Task[None] | None = None
        self._members: Members = {}
        self._known: dict[IpAddress, Link] = {}
        self._neighbours: Mapping[IpAddress, Link] = {}
        self._elsewhere: dict[str, float] | None = None  # since when, by UID
        self._unseen: dict[str, str] = {}

    async def look_up(self, selections: Collection[table.Selection]) -> Members:
        """The sets that these sections need. Under SENDERS may be why they are not known."""
        self._members = {}
        if not selections:
            self.stop()
            return {}
        names = {name for each in selections for name in each.sets}
        enforced = {name for each in selections if not each.audit for name in each.sets}
        pods, select = self._watches.read(self._watch), self._selector(names)
        if isinstance(pods, str) or isinstance(select, str):
            cause = pods if isinstance(pods, str) else select
            return {table.SENDERS: f"cannot list the node's pods and their namespaces: {cause}"}
        if (hold := queue.hold(table.QUEUE, bypass=False)) is None:
            return {table.SENDERS: _NO_QUEUE}
        own = [pod for pod in pods.all() if not pod.spec.host_network]
        try:
            self._held = self._held or HeldPackets(self._wake)
            uplinks, inward = _interfaces()
            self._observe(own, inward, self._held.senders, by_neighbours=not enforced)
        except OSError as error:
            return {table.SENDERS: f"cannot follow the pods' packets: {error.strerror}"}
        self._find_unseen(own, inward, select, names)
        sets = self._senders.selections(select, enforced)
        self._note(sets)
        self._members = {
            name: table.selected(name, (address for address, its in sets.items() if name in its))
            for name in names
        } | {table.SENDERS: table.senders(self._known, uplinks, hold)}
        await self._clean_up()
        return self._members

    def release(self, loaded: AddressSets) -> None:
        """Lets the packets of known senders go, if the kernel has the sets of the last look-up."""
        if self._held:
            wanted = {address_set_key(name): objects for name, objects in self._members.items()}
            is_loaded = wanted and all(loaded.get(key, it) == it for key, it in wanted.items())
            self._held.release(self._known.items() if is_loaded else ())

    def unseen(self, set_name: str) -> str:
        """Why rules do not see all that the pods of this set send out of the cluster."""
        return self._unseen.get(set_name, "")

    def stop(self) -> None:
        if self._held:
            self._held.close()
        if self._listing:
            self._listing.cancel()
        self._held, self._senders, self._neighbours, self._elsewhere = None, Senders(), {}, None
        self.clients = []

    def _selector(self, names: Set[str]) -> _Selector | str:
        selectors = {name: _selector_named(name) for name in names}
        needed = any(each.namespace_selector != LabelSelector() for each in selectors.values())
        namespaces = self._watches.read(NAMESPACES) if needed else Store[Namespace]()
        if isinstance(namespaces, str):
            return namespaces

        def select(pod: NetworkedPod) -> frozenset[str] | None:
            namespace = namespaces.get(("", pod.metadata.namespace))
            if needed and namespace is None:
                return None
            labels = pod.metadata.labels, namespace.metadata.labels if namespace else {}
            return frozenset(name for name, each in selectors.items() if each.matches(*labels))

        return select

    def _observe(
        self,
        pods: list[NetworkedPod],
        inward: Set[int],
        waiting: Set[tuple[IpAddress, Link]],
        *,
        by_neighbours: bool,
    ) -> None:
        """Tells `Senders` who is there, also of pods that have sent nothing out so far.

        An audit holds no packet, so then each new neighbour stands for one.
        """
        senders = self._senders
        senders.follow(pods, inward, time.monotonic())
        lacking = {it for pod in pods for it in addresses_of(pod)} - senders.by_address.keys()
        for address in lacking and lacking - neighbours().keys():
            if (index := _towards(address)) in inward:
                with contextlib.suppress(OSError):  # the interface has just gone
                    solicit(index, address)
        before, self._neighbours = self._neighbours, neighbours()
        for address, link in self._neighbours.items():
            is_news = before.get(address) != link and not address.is_link_local
            matters = by_neighbours or address in senders.by_address
            if link.interface in inward and (address in lacking or (is_news and matters)):
                senders.saw(address, link)
        for address, link in waiting:
            senders.saw(address, link)
        senders.attribute()
        is_idle = self._listing is None or self._listing.done()
        if is_idle and any(each.candidates is None for each in senders.by_address.values()):
            self._listing = asyncio.create_task(self._list_candidates())

    async def _list_candidates(self) -> None:
        """Lists the pods anew. A kubelet can start one before our watch has heard of it."""
        senders = self._senders
        while new := {at: it for at, it in senders.by_address.items() if it.candidates is None}:
            try:
                listed = await snapshot(self._client, self._watch)
            except KubeError as error:
                log.warning("cannot tell which pod has a new address", error=str(error))
                return
            senders.name_candidates(new, listed.all(), time.monotonic())
            self._wake()
            await asyncio.sleep(_SECONDS_BETWEEN_LISTS)

    def _note(self, sets: Mapping[IpAddress, frozenset[str]]) -> None:
        """Notes what the kernel's sets are about to say."""
        senders, by_link = self._senders.by_address, defaultdict(list)
        self._known = {address: senders[address].link for address in sets}
        holders = {}
        for address in sorted(sets, key=lambda it: (it.version, it)):
            by_link[senders[address].link].append(address)
            if len(candidates := senders[address].candidates or {}) == 1:
                (meta,) = (pod.metadata for pod in candidates.values())
                holders[address] = Holder(show_key(meta.key), meta.labels, sets[address])
        self.history.note(holders, time.monotonic())
        self.clients = [
            lookups.Pod(
                max(senders[each].uid for each in addresses),
                tuple(addresses),
                frozenset(map(address_set_key, sets[addresses[0]])),
            )
            for addresses in by_link.values()
        ]

    async def _clean_up(self) -> None:
        """Ends the connections of pods that have left, or the next pod could take them up."""
        while self._senders.vacated:
            address = self._senders.vacated.pop()
            try:
                await asyncio.to_thread(conntrack.forget_connections_from, address)
            except OSError as error:
                log.warning("cannot end a past pod's connections", error=error.strerror)

    def _find_unseen(
        self, pods: list[NetworkedPod], inward: Set[int], select: _Selector, names: Set[str]
    ) -> None:
        now, before = time.monotonic(), self._elsewhere
        self._elsewhere, past = {}, defaultdict(list)
        for pod in pods:
            uid, never_seen = pod.metadata.uid, not self._senders.has_seen(pod)
            if never_seen and any(_towards(it) not in (0, *inward) for it in addresses_of(pod)):
                self._elsewhere[uid] = 0 if before is None else before.get(uid, now)
            is_elsewhere = self._elsewhere.get(uid, now) < now - _SECONDS_TO_END
            if is_elsewhere or pod.metadata.annotations.networks:
                for name in select(pod) or ():
                    past[name].append(show_key(pod.metadata.key))
        cause = "have an interface that does not lead through the node, as with macvlan or Multus"
        self._unseen = {name: f"these pods {cause}: {some_names(it)}" for name, it in past.items()}
        if everyone := ebpf.why_pods_pass(self._watches):
            self._unseen = dict.fromkeys(names, everyone)


_selector_named = lru_cache(maxsize=4096)(PodSelector.named)


def _interfaces() -> tuple[set[int], set[int]]:
    """The node's uplinks, and the interfaces by which pods may send."""
    uplinks = set(map(_towards, _FAR_AWAY)) - {0}
    kinds = interfaces.by_index().items()
    return uplinks, {index for index, it in kinds if it.kind in table.INTERFACE_KINDS} - uplinks


def _towards(address: IpAddress | str) -> int:
    """The interface by which the route to an address leaves, or 0 if there is none."""
    try:
        return interfaces.index_towards(str(address))
    except OSError:
        return 0
