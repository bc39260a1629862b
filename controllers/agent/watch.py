"""The agent's rights, and the watches that several of its parts share."""

from api.firewall.addressset import ADDRESS_SET
from api.firewall.cluster import CLUSTER_FIREWALL
from api.firewall.node import NODE_FIREWALL
from api.kind import CONFIG_MAP, ENDPOINT_SLICE, NAMESPACE, NODE, POD, SERVICE
from api.meta import ConfigMap
from manager.kube.watch import Watch
from manager.runtime.declaration import Right

CLUSTER_INFO = Watch(CONFIG_MAP, ConfigMap, "kube-public", "cluster-info", optional=True)
CILIUM_CONFIG = Watch(CONFIG_MAP, ConfigMap, name="cilium-config", optional=True)

_READ = "list", "watch"
RIGHTS = (
    Right(NODE_FIREWALL, ("update",), subresource="status"),
    *(Right(kind, _READ) for kind in (NODE_FIREWALL, ADDRESS_SET, CLUSTER_FIREWALL, NODE, POD)),
    *(Right(kind, _READ) for kind in (NAMESPACE, SERVICE, ENDPOINT_SLICE)),
    Right(CONFIG_MAP, _READ, names=(CILIUM_CONFIG.name, CLUSTER_INFO.name)),
)
