"""Watches the AddressSets that the node's firewalls name, and no others."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass, field

from api.addressset import Members as Resolved
from api.firewall import network
from controllers.agent.enforcer import Members
from controllers.agent.watch import address_set
from dataplane.nft import conditions
from dataplane.nft.model import AddressSet
from dataplane.nft.objects import Object
from manager.kube.informer import Informer
from manager.kube.informers import Informers

MAX_ADDRESSES = 200_000
"""In all the sets of one node."""
_PATIENCE_SECONDS = 30.0
"""A set that cannot be listed holds the node's other changes up for this long."""


@dataclass
class _Followed:
    informer: Informer[Resolved]
    stack: contextlib.ExitStack
    since: float = field(default_factory=time.monotonic)
    addresses: Sequence[str] | None = None
    objects: Sequence[Object] | str = ()


class AddressSets(contextlib.AbstractContextManager["AddressSets"]):
    def __init__(self, informers: Informers, changed: Callable[[], None]) -> None:
        self._informers = informers
        self._changed = changed
        self._followed: dict[str, _Followed] = {}

    def __exit__(self, *_: object) -> None:
        for followed in self._followed.values():
            followed.stack.close()

    async def look_up(self, names: Set[str]) -> Members | None:
        """Follows these sets from now on. None while one has yet to be listed."""
        for name in self._followed.keys() - names:
            self._followed.pop(name).stack.close()
        for name in names - self._followed.keys():
            self._followed[name] = self._follow(name)
        for followed in self._followed.values():
            is_new = time.monotonic() < followed.since + _PATIENCE_SECONDS
            if is_new and not followed.informer.synced.is_set():
                return None
        members: dict[str, Sequence[Object] | str] = {}
        room = MAX_ADDRESSES
        for name, followed in self._followed.items():  # the oldest first, so that they keep room
            addresses = _addresses(name, followed.informer)
            if isinstance(addresses, str):
                members[name] = addresses
            elif len(addresses) > room:
                members[name] = f"would take the node's sets past {MAX_ADDRESSES:,} addresses"
            else:
                room -= len(addresses)
                if addresses is not followed.addresses:
                    followed.objects = await asyncio.to_thread(compile_set, name, addresses)
                    followed.addresses = addresses
                members[name] = followed.objects
        return members

    def _follow(self, name: str) -> _Followed:
        stack = contextlib.ExitStack()
        informer = stack.enter_context(self._informers.use(address_set(name)))
        stack.enter_context(informer.subscribed(lambda *_: self._changed()))
        listed = asyncio.create_task(informer.synced.wait())
        listed.add_done_callback(lambda _: self._changed())
        stack.callback(listed.cancel)
        return _Followed(informer, stack)


def compile_set(name: str, addresses: Sequence[str]) -> Sequence[Object] | str:
    try:
        return conditions.address_set(AddressSet(name, tuple(map(network, addresses))))
    except ValueError as error:
        return f"cannot be read: {error}"


def _addresses(name: str, informer: Informer[Resolved]) -> Sequence[str] | str:
    """The addresses, or why there are none."""
    if not informer.synced.is_set():
        return f"cannot be listed: {informer.problem}"
    if (found := informer.store.get(("", name))) is None:
        return "does not exist"
    return "is not resolved yet" if found.status.addresses is None else found.status.addresses
