"""Saves who claimed each name first, so that all replicas and `explain` agree, also after a start.

The ConfigMap has a line for each name, with the namespaces in the order in which they claimed it.
Uncontested names are in it too: a rival may come while no replica runs.
"""

import asyncio
import contextlib
from collections import Counter
from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass

from api.kind import CONFIG_MAP
from api.meta import ConfigMap
from dataplane.dns.message.names import Name, to_text
from manager.kube.errors import Conflict, KubeError
from manager.kube.watch import Watch
from manager.pacing import paced
from manager.runtime.channel import Channel
from manager.runtime.declaration import Context, Right, Task
from manager.settings import ManagerSettings

_MAX_BYTES = 900_000
_MAX_NAMESPACES = 8  # for one name
_BYTES_PER_SECOND = 100_000  # so that a team that keeps changing names cannot fill etcd
_KEY = "claims"


@dataclass(frozen=True)
class ClaimOrder:
    """What a replica that has read all objects knows."""

    namespaces: Mapping[Name, Sequence[str]]
    based_on: ConfigMap | None


def saved_claims(settings: ManagerSettings) -> Watch[ConfigMap]:
    return Watch(CONFIG_MAP, ConfigMap, *settings.beside_lease("claims"), optional=True)


def order_in(saved: ConfigMap | None) -> dict[str, str]:
    """Gives the rest of each line, by its name."""
    lines = (line.partition(" ") for line in _text_in(saved).splitlines())
    return {name: namespaces for name, _, namespaces in lines}


def text_of(
    order: Mapping[Name, Sequence[str]], room: int = _MAX_BYTES
) -> Generator[None, None, str]:
    """Writes the lines. If not all fit, holders share the room, contested names first."""
    lines = []
    for name, namespaces in order.items():
        line = " ".join((to_text(name), *namespaces[:_MAX_NAMESPACES]))
        lines.append((len(namespaces) == 1, f"{line}\n", namespaces[0]))
        yield
    used: Counter[str] = Counter()
    turns = []
    for _, line, holder in sorted(lines):
        used[holder] += len(line)
        turns.append((used[holder], line))
        yield
    text = "".join(line for _, line in sorted(turns))
    return text[: text.rfind("\n", 0, room) + 1]


def _text_in(saved: ConfigMap | None) -> str:
    return saved.data.get(_KEY, "") if saved else ""


class SaveClaims(Task):
    """Keeps the order that the leader's own server knows in the ConfigMap."""

    leader_only = True

    def __init__(self, watch: Watch[ConfigMap], orders: Channel[ClaimOrder]) -> None:
        self.rights = (Right(CONFIG_MAP, ("create", "patch"), watch.namespace, (watch.name,)),)
        self._metadata = {"namespace": watch.namespace, "name": watch.name}
        self._orders = orders
        self._problem: str | None = None

    def problem(self) -> str | None:
        return self._problem

    async def run(self, context: Context) -> None:
        async for order in self._orders.subscribe():
            text, saved = await paced(text_of(order.namespaces)), order.based_on
            if text != _text_in(saved):
                version = {"resourceVersion": saved.metadata.resource_version} if saved else {}
                body = {"metadata": self._metadata | version, "data": {_KEY: text}}
                try:
                    with contextlib.suppress(Conflict):  # the newer version brings a new order
                        await context.client.apply(CONFIG_MAP, CONFIG_MAP.type_meta | body)
                except KubeError as error:
                    self._problem = f"cannot save who claimed each name first: {error}"
                    raise
                await asyncio.sleep(0.1 + len(text) / _BYTES_PER_SECOND)
            self._problem = None
