"""What was left behind and needs clearing, each with the command that does it."""

import contextlib

from manager.kube.client import Client
from manager.kube.errors import Forbidden
from netsteward.process.roles import RunSettings
from netsteward.tools.cleanup.remains import remains, running_parts
from netsteward.tools.shared.kube_dns import dns_deployments
from netsteward.tools.shared.output import Report
from netsteward.tools.status import netbird


class Leftover(Report):
    part: str
    message: str
    command: str


async def leftovers(client: Client, flags: RunSettings, has_leader: bool) -> list[Leftover]:
    """Finds what needs clearing, among the objects that the user may read."""
    found = []
    with contextlib.suppress(Forbidden):
        running = await running_parts(client, flags, has_leader)
        async for each in remains(client, flags, running):
            found.append(Leftover(each.part, each.message, f"netsteward cleanup {each.part}"))
    with contextlib.suppress(Forbidden):
        servers = await dns_deployments(client)
        if servers and not any(each.spec.replicas for each in servers):
            scale = f"scale deployment/{servers[0].metadata.name} --replicas=2"
            message = "no Deployment behind kube-dns has a replica, so the cluster has no DNS"
            found.append(Leftover("kube-dns", message, f"kubectl -n kube-system {scale}"))
    searches = [netbird.dead_webhooks]
    if "egress" in flags.controllers:
        searches.append(netbird.old_forwarders)
    for search in searches:
        with contextlib.suppress(Forbidden):
            found += [Leftover("NetBird", *each) async for each in search(client)]
    return found
