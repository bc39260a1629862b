"""Declares the dnsconfig controller."""

from api.dnsconfig import DnsConfig
from controllers.dnsconfig.save import Save
from controllers.dnsconfig.settings import DnsConfigSettings
from controllers.dnsconfig.source import Source
from controllers.dnsconfig.sync import Confirm, Sync
from manager.replicas.heartbeat import Confirmations, Heartbeat
from manager.replicas.registry import ReplicaRegistry
from manager.runtime.channel import Channel
from manager.runtime.declaration import Controller, Shared


def declare(settings: DnsConfigSettings, shared: Shared) -> Controller:
    source, channel = Source.of(settings), shared[Channel[DnsConfig]]
    is_served = "dns" in settings.controllers
    sync = Sync(source, channel)
    confirm = Confirm(sync.offers, channel if is_served else None, shared[Confirmations])
    tasks = [sync, Save(source, sync.states), confirm]
    if not is_served:  # else the server enters the roll, once it is ready
        tasks.append(Heartbeat(ReplicaRegistry.of(settings), shared[Confirmations], None))
    return Controller("dnsconfig", tasks=tasks)
