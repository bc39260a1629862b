"""Kinds of object, and where the API server serves them."""

from dataclasses import dataclass

GATEWAY_GROUP = "gateway.networking.k8s.io"


@dataclass(frozen=True)
class Kind:
    group: str
    version: str
    name: str
    plural: str
    namespaced: bool = True

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}" if self.group else self.version

    @property
    def resource(self) -> str:
        """The name that kubectl and RBAC messages use, such as `leases.coordination.k8s.io`."""
        return f"{self.plural}.{self.group}" if self.group else self.plural

    @property
    def is_custom(self) -> bool:
        """Whether a CRD defines it. Of the groups in k8s.io, only the Gateway API's is one."""
        is_built_in = self.group.endswith(".k8s.io") and self.group != GATEWAY_GROUP
        return "." in self.group and not is_built_in

    @property
    def type_meta(self) -> dict[str, str]:
        return {"apiVersion": self.api_version, "kind": self.name}


CONFIG_MAP = Kind("", "v1", "ConfigMap", "configmaps")
DAEMON_SET = Kind("apps", "v1", "DaemonSet", "daemonsets")
ENDPOINT_SLICE = Kind("discovery.k8s.io", "v1", "EndpointSlice", "endpointslices")
EVENT = Kind("", "v1", "Event", "events")
LEASE = Kind("coordination.k8s.io", "v1", "Lease", "leases")
NAMESPACE = Kind("", "v1", "Namespace", "namespaces", namespaced=False)
NODE = Kind("", "v1", "Node", "nodes", namespaced=False)
POD = Kind("", "v1", "Pod", "pods")
SERVICE = Kind("", "v1", "Service", "services")
SERVICE_ACCOUNT = Kind("", "v1", "ServiceAccount", "serviceaccounts")

SERVICE_NAME_LABEL = "kubernetes.io/service-name"
"""Names the Service of an EndpointSlice."""
CLUSTER_EVENTS_NAMESPACE = "default"
"""Where the API server wants the Events of cluster-scoped objects."""
