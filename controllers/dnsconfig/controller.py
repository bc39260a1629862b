"""The dnsconfig controller: every replica follows the ConfigMap, and the leader saves a copy."""

import contextlib

from api.dnsconfig import DnsConfig, InvalidConfig
from controllers.dnsconfig.save import Save
from controllers.dnsconfig.source import InForce, Source
from controllers.dnsconfig.sync import Confirm, Sync
from manager.kube.client import Client
from manager.kube.listing import snapshot
from manager.runtime.channel import Channel
from manager.runtime.declaration import Controller, Task
from manager.runtime.roll_call import RollCall


def declare(
    source: Source,
    channel: Channel[DnsConfig],
    roll_call: RollCall | None = None,
    *,
    served: bool = True,
) -> Controller:
    """`served` says whether a DNS server in this process takes from the channel."""
    sync = Sync(source, channel)
    tasks: list[Task] = [sync, Save(source, sync.states)]
    if roll_call:
        tasks.append(Confirm(sync.offers, channel if served else None, roll_call))
    if roll_call and not served:
        tasks.append(roll_call)
    return Controller("dnsconfig", tasks=tasks)


async def once(client: Client, source: Source) -> DnsConfig:
    """What the ConfigMap says now. Raises InvalidConfig or KubeError."""
    found = await snapshot(client, source.watch)
    return source.read(found.get(source.key)).config


async def due(client: Client, source: Source) -> InForce:
    """What a replica would put in force if it started now, valid ConfigMap or not."""
    found = (await snapshot(client, source.watch)).get(source.key)
    with contextlib.suppress(InvalidConfig):  # only then is the saved copy needed
        return source.read(found)
    saved = await snapshot(client, source.saved_watch)
    return source.in_force(found, saved.get(source.saved_key))
