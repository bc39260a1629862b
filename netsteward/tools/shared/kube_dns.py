"""Reads the kube-dns Service, and the Deployments behind it."""

import msgspec

from api.kind import SERVICE
from api.meta import show_key
from manager.kube.client import Client
from manager.kube.watch import Watch
from netsteward.install.kube_dns import KEY, NAMESPACE, KubeDns
from netsteward.tools.shared import output
from netsteward.tools.shared.cluster import read_all, read_one
from netsteward.tools.shared.objects import DEPLOYMENT, Service, Workload

DEPLOYMENTS = Watch(DEPLOYMENT, Workload, NAMESPACE)
_SERVICE = Watch(SERVICE, Service, *KEY)


async def read_kube_dns(client: Client) -> tuple[Service, KubeDns]:
    """Reads the Service. Ends the command if there is none that our pods could serve."""
    try:
        if (service := await read_one(client, _SERVICE)) is None:
            raise ValueError("it does not exist")
        return service, KubeDns.of(msgspec.to_builtins(service.spec))
    except ValueError as error:
        output.fail(f"cannot take over the Service {show_key(KEY)}: {error}")


async def dns_deployments(client: Client) -> list[Workload]:
    """Lists the Deployments whose pods kube-dns selects."""
    service = await read_one(client, _SERVICE)
    if service is None or not service.spec.selector:
        return []
    return list(filter(service.selects, await read_all(client, DEPLOYMENTS)))
