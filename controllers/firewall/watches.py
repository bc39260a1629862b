"""The watches that the firewall's plans and the tools share."""

from api.firewall.addressset import ADDRESS_SET, AddressSet
from api.firewall.cluster import CLUSTER_FIREWALL, ClusterFirewall
from api.firewall.node import NODE_FIREWALL, NodeFirewall
from api.firewall.pods import RUNNING, Namespace, NetworkedPod
from api.kind import NAMESPACE, NODE, POD
from api.node import NodeState, PodState
from manager.kube.watch import Watch

FIREWALLS = Watch(CLUSTER_FIREWALL, ClusterFirewall)
NODE_FIREWALLS = Watch(NODE_FIREWALL, NodeFirewall)

NODE_STATES = Watch(NODE, NodeState)
AGENT_PODS = Watch(
    POD, PodState, labels="app.kubernetes.io/name=netsteward,app.kubernetes.io/component=agent"
)

SETS = Watch(ADDRESS_SET, AddressSet)
NETWORKED_PODS = Watch(POD, NetworkedPod, fields=RUNNING)
NAMESPACES = Watch(NAMESPACE, Namespace, metadata_only=True)
