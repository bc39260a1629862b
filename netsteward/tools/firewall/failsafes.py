"""What the agents let pass whatever the rules say, as far as the API server shows it."""

import contextlib
from dataclasses import replace

from api.kind import DAEMON_SET
from controllers.agent import ebpf, kubelet
from controllers.agent.watch import CILIUM_CONFIG
from dataplane.nft.model.failsafes import Failsafe, Failsafes, Peer
from manager.kube.client import Client
from manager.kube.errors import Forbidden
from manager.kube.listing import snapshot
from manager.kube.watch import T, Watch
from netsteward.roles import agent
from netsteward.settings import AgentFlags
from netsteward.tools.firewall.directory import parsed
from netsteward.tools.shared.objects import Workload

_NODE_CACHES = Watch(DAEMON_SET, Workload, labels="k8s-app=node-local-dns")


async def read_failsafes(client: Client, flags: AgentFlags) -> Failsafes:
    """An agent finds the node cache's addresses on the node. Here they come from its flag."""
    listed: list[str] = []
    for cache in await if_allowed(client, _NODE_CACHES):
        for text in cache.spec.template.spec.values_of("localip"):
            listed += text.split(",")
    return replace(agent.failsafes_of(flags), local_dns=tuple(parsed(listed)))


async def kubelet_peers(client: Client, node: str) -> list[Peer]:
    """The API server's endpoints, and where the node's kubelet calls its pods."""
    peers = list(kubelet.endpoints(await if_allowed(client, kubelet.SERVERS)))
    for pod in await if_allowed(client, kubelet.pods_of(node)):
        peers += kubelet.probed(pod)
    return peers


async def taken_by_ebpf(client: Client, node: str = "") -> list[Failsafe]:
    """The NodePorts, and a node's host ports, that Cilium takes. Calico's mode is not visible."""
    configs = await if_allowed(client, CILIUM_CONFIG)
    pods = await if_allowed(client, kubelet.pods_of(node)) if configs and node else []
    return list(ebpf.taken_by_cilium(configs, pods))


async def if_allowed(client: Client, watch: Watch[T]) -> list[T]:
    """Lists the objects, or none if the user may not."""
    with contextlib.suppress(Forbidden):
        return (await snapshot(client, watch)).all()
    return []
