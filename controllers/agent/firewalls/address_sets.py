"""The members of the AddressSets that the node's firewalls name."""

import asyncio
from collections.abc import Mapping, Sequence, Set

from api.firewall.addressset import ADDRESS_SET
from api.firewall.addressset import Members as Resolved
from api.firewall.faults import network
from controllers.agent.watches import Watches
from dataplane.nft.compile import conditions
from dataplane.nft.model.rules import AddressSet
from dataplane.nft.netlink.objects import Object
from manager.kube.watch import Watch

MAX_ADDRESSES = 200_000
"""In all the sets of one node."""

Members = Mapping[str, Sequence[Object] | str]
"""By an AddressSet's name: its kernel sets, or why they are not known."""


class AddressSets:
    def __init__(self, watches: Watches) -> None:
        self._watches = watches
        self._compiled: dict[str, tuple[Sequence[str] | str, Sequence[Object] | str]] = {}

    async def look_up(self, names: Set[str]) -> Members:
        known, self._compiled, room = self._compiled, {}, MAX_ADDRESSES
        for name in (*(it for it in known if it in names), *sorted(names - known.keys())):
            addresses = self._addresses(name)
            if not isinstance(addresses, str) and len(addresses) > room:  # the oldest keep room
                addresses = f"would take the node's sets past {MAX_ADDRESSES:,} addresses"
            if isinstance(addresses, str):
                self._compiled[name] = addresses, addresses
                continue
            room -= len(addresses)
            if name not in known or known[name][0] is not addresses:
                known[name] = addresses, await asyncio.to_thread(compile_set, name, addresses)
            self._compiled[name] = known[name]
        return {name: objects for name, (_, objects) in self._compiled.items()}

    def _addresses(self, name: str) -> Sequence[str] | str:
        """The addresses, or why there are none."""
        store = self._watches.read(Watch(ADDRESS_SET, Resolved, name=name))
        if isinstance(store, str):
            return f"cannot be listed: {store}"
        if (found := store.get(("", name))) is None:
            return "does not exist"
        return "is not resolved yet" if found.status.addresses is None else found.status.addresses


def compile_set(name: str, addresses: Sequence[str]) -> Sequence[Object] | str:
    try:
        return conditions.address_set(AddressSet(name, tuple(map(network, addresses))))
    except ValueError as error:
        return f"cannot be read: {error}"
