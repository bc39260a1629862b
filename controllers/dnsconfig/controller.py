"""Reads the DNS configuration once, without a watch."""

import contextlib

from api.dnsconfig import DnsConfig, InvalidConfig
from controllers.dnsconfig.source import InForce, Source
from manager.kube.client import Client
from manager.kube.listing import snapshot


async def once(client: Client, source: Source) -> DnsConfig:
    """Returns what the ConfigMap says now. Raises InvalidConfig or KubeError."""
    found = await snapshot(client, source.watch)
    return source.read(found.get(source.key)).config


async def due(client: Client, source: Source) -> InForce:
    """Returns what a replica would put in force if it started now, valid ConfigMap or not."""
    found = (await snapshot(client, source.watch)).get(source.key)
    with contextlib.suppress(InvalidConfig):  # only then is the saved copy needed
        return source.read(found)
    saved = await snapshot(client, source.saved_watch)
    return source.in_force(found, saved.get(source.saved_key))
