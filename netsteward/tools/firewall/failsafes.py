"""What the agents let pass whatever the rules say, as far as the API server shows it."""

from dataclasses import replace

from api.kind import DAEMON_SET
from controllers.agent import ebpf, kubelet
from controllers.agent.settings import AgentSettings
from controllers.agent.slices import endpoints
from controllers.agent.watch import CILIUM_CONFIG
from controllers.nodelocaldns import running
from controllers.nodelocaldns.scope import DaemonSet
from dataplane.nft.model.failsafes import Failsafe, Failsafes, Peer
from manager.kube.client import Client
from manager.kube.watch import Watch
from netsteward.tools.shared.cluster import read_if_allowed
from netsteward.tools.shared.objects import parse_addresses

_NODE_CACHES = Watch(DAEMON_SET, DaemonSet, labels="k8s-app=node-local-dns")


async def read_failsafes(client: Client, flags: AgentSettings) -> Failsafes:
    """Builds the agents' failsafes, with the node cache's addresses from its DaemonSet."""
    caches = await read_if_allowed(client, _NODE_CACHES)
    listed = (address for cache in caches for address in running.addresses(cache))
    return replace(flags.failsafes, local_dns=tuple(parse_addresses(listed)))


async def kubelet_peers(client: Client, node: str) -> list[Peer]:
    """Lists the API server's endpoints, and where the node's kubelet calls its pods."""
    peers = list(endpoints(await read_if_allowed(client, kubelet.SERVERS)))
    for pod in await read_if_allowed(client, kubelet.pods_of(node)):
        peers += kubelet.probed(pod)
    return peers


async def taken_by_ebpf(client: Client, node: str = "") -> list[Failsafe]:
    """Lists the NodePorts and host ports that Cilium takes. Calico's mode is not visible."""
    configs = await read_if_allowed(client, CILIUM_CONFIG)
    pods = await read_if_allowed(client, kubelet.pods_of(node)) if configs and node else []
    return list(ebpf.taken_by_cilium(configs, pods))
