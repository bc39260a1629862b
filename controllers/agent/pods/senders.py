"""Which pod sends from each address. No I/O.

A sender is a pod once that pod's status has its address. Until then it is one of the pods that
have no address yet, and the rules for it are known if they are the same for all of those.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Container, Iterable, Mapping, Set
from dataclasses import dataclass
from ipaddress import ip_address

from api.firewall.pods import NetworkedPod
from dataplane.netlink.neighbours import Link
from dataplane.nft.model.rules import IpAddress

MAX_SENDERS = 4096
_STOPPING_SECONDS = 30.0
"""For this long, a pod that was deleted by force may still begin to send."""


@dataclass(eq=False)
class Sender:
    link: Link
    candidates: dict[str, NetworkedPod] | None = None
    """By UID, the pods that it may be. None until they have been listed."""
    uid: str = ""
    """The pod that it is known to be."""


class Senders:
    def __init__(self) -> None:
        self.by_address: dict[IpAddress, Sender] = {}
        self.vacated: set[IpAddress] = set()
        """Addresses that a pod has given up. The caller empties it."""
        self._pods: dict[str, NetworkedPod] = {}
        self._links: dict[str, dict[IpAddress, Link]] = defaultdict(dict)  # of each pod, by UID
        self._departed = deque[tuple[NetworkedPod, list[Link], float]](maxlen=256)

    def follow(self, pods: Iterable[NetworkedPod], interfaces: Container[int], now: float) -> None:
        """Takes in the node's pods, and forgets the senders whose pod or interface is gone."""
        before, self._pods = self._pods, {pod.metadata.uid: pod for pod in pods}
        gone = before.keys() - self._pods.keys()
        self._departed += ((before[it], [*self._links.pop(it, {}).values()], now) for it in gone)
        for address, sender in list(self.by_address.items()):
            if sender.uid in gone or sender.link.interface not in interfaces:
                self._remove(address)

    def saw(self, address: IpAddress, link: Link) -> None:
        """Notes a sender. It replaces the last one of its address, unless it is forging that."""
        if old := self.by_address.get(address):
            if old.link == link:
                return
            is_another_pod = self._pod_at().get(link, old.uid) != old.uid
            if old.uid and (is_another_pod or old.link.interface != link.interface):
                return
            self._remove(address)
        elif len(self.by_address) >= MAX_SENDERS:
            self._remove(min(self.by_address, key=lambda it: bool(self.by_address[it].uid)))
        self.by_address[address] = Sender(link)

    def attribute(self) -> None:
        """Gives senders to the pods that have their addresses, and narrows the others down."""
        for pod in sorted(self._pods.values(), key=_created, reverse=True):
            for address in addresses_of(pod):  # of two with one address, the newer has it
                self._claim(pod, address)
        pod_at = self._pod_at()
        for address, sender in self.by_address.items():
            if uid := sender.uid or pod_at.get(sender.link):  # a pod may have further addresses
                sender.candidates = {uid: self._pods[uid]}
            elif sender.candidates:
                sender.candidates = {
                    uid: self._pods.get(uid, pod)
                    for uid, pod in sender.candidates.items()
                    if uid not in self._pods or self._may_send(self._pods[uid], address)
                }

    def name_candidates(
        self, senders: Mapping[IpAddress, Sender], listed: Iterable[NetworkedPod], now: float
    ) -> None:
        """Takes pods that were listed after these senders were seen: a watch may be behind."""
        pods = [*self._pods.values(), *(pod for pod in listed if not pod.spec.host_network)]
        for address, sender in senders.items():
            possible = [pod for pod in pods if self._may_send(pod, address)]
            for pod, links, since in self._departed:
                is_late = not links and now < since + _STOPPING_SECONDS
                if sender.link in links or (is_late and self._may_send(pod, address)):
                    possible.append(pod)
            sender.candidates = {pod.metadata.uid: pod for pod in possible}

    def selections(
        self, of_pod: Callable[[NetworkedPod], frozenset[str] | None], enforced: Set[str]
    ) -> dict[IpAddress, frozenset[str]]:
        """The selectors that take each sender, if it is known which of those in `enforced` do."""
        found, of_pods = {}, {it.link.interface for it in self.by_address.values() if it.uid}
        for address, sender in self.by_address.items():
            # What is no pod, as a container of Docker's, is believed only on its own interface.
            if sender.candidates is None or (
                not sender.candidates and sender.link.interface in of_pods
            ):
                continue
            known = [it for it in map(of_pod, sender.candidates.values()) if it is not None]
            if len(known) == len(sender.candidates) and len({it & enforced for it in known}) <= 1:
                found[address] = frozenset[str]().union(*known)
        return found

    def has_seen(self, pod: NetworkedPod) -> bool:
        return bool(self._links.get(pod.metadata.uid))

    def _pod_at(self) -> dict[Link, str]:
        return {it.link: it.uid for it in self.by_address.values() if it.uid}

    def _claim(self, pod: NetworkedPod, address: IpAddress) -> None:
        """Gives the sender to the pod, unless its link is another pod's.

        If the pod had this address on another link, as a stale neighbour entry may also say, the
        sender could be the next pod. Then there must be no other candidate.
        """
        uid, sender = pod.metadata.uid, self.by_address.get(address)
        if sender is None or sender.uid == uid or self._pod_at().get(sender.link, uid) != uid:
            return
        had = self._links[uid].get(address)
        if had is None or (had != sender.link and list(sender.candidates or ()) == [uid]):
            if sender.candidates and uid not in sender.candidates:
                self.vacated.add(address)
            sender.uid, self._links[uid][address] = uid, sender.link

    def _may_send(self, pod: NetworkedPod, address: IpAddress) -> bool:
        """Whether a pod may be the one at this address: it is not known to be at another."""
        uid, own = pod.metadata.uid, addresses_of(pod)
        seen = (self.by_address.get(it) for it in own if it in self._links.get(uid, ()))
        if any(sender is None or sender.uid != uid for sender in seen):
            return not pod.metadata.deletion_timestamp  # its sandbox is gone, and it gets another
        return not own or address in own

    def _remove(self, address: IpAddress) -> None:
        if self.by_address.pop(address).candidates:
            self.vacated.add(address)


def _created(pod: NetworkedPod) -> str:
    return pod.metadata.creation_timestamp or ""


def addresses_of(pod: NetworkedPod) -> list[IpAddress]:
    try:
        return list(map(ip_address, pod.addresses))
    except ValueError:  # old servers admit leading zeros
        return []
