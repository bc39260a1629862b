"""What the controller watches, given the one namespace that it serves."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass

import msgspec

from api.dnspolicy.spec import CLUSTER_DNS_POLICY
from api.dnspolicy.stored import StoredPolicy
from api.firewall.cluster import CLUSTER_FIREWALL
from api.kind import CONFIG_MAP, DAEMON_SET, NAMESPACE, POD, SERVICE, SERVICE_ACCOUNT
from api.meta import Identity, Json, Key, Labelled, Model, Object
from api.nodelocaldns import CACHE_NAME, NODE_LOCAL_DNS, NodeLocalDNS
from dataplane.dns.resolve.node_cache import KEY_BYTES
from manager.kube.store import View
from manager.kube.watch import T, Watch
from manager.runtime.roll import SPARE_LABELS

NAME = CACHE_NAME
UPSTREAM = "kube-dns-upstream"
KUBE_DNS = "kube-dns"
SYSTEM = "kube-system"


class ConfigMap(Object):
    data: dict[str, str] = msgspec.field(default_factory=dict)
    binary_data: dict[str, str] = msgspec.field(default_factory=dict)


class ServiceAccount(Object):
    automount_service_account_token: bool | None = None
    image_pull_secrets: list[Json] | None = None


class Service(Object):
    spec: Json = msgspec.field(default_factory=dict)


class DaemonSetStatus(Model):
    observed_generation: int = 0
    desired_number_scheduled: int = 0
    updated_number_scheduled: int = 0
    number_available: int = 0


class DaemonSet(Object):
    spec: Json = msgspec.field(default_factory=dict)
    status: DaemonSetStatus = msgspec.field(default_factory=DaemonSetStatus)


class Namespace(Model):
    metadata: Labelled


class FirewallRule(Model):
    name: str
    action: str
    direction: str = "Ingress"
    protocol: str = "Any"
    protocol_number: int | None = None
    ports: tuple[int | str, ...] = ()
    destinations: tuple[str, ...] = ()
    destination_sets: tuple[str, ...] = ()


class FirewallSpec(Model):
    priority: int = 100
    mode: str = "Enforce"
    cluster_rules: tuple[FirewallRule, ...] = ()


class Firewall(Model):
    """As much of a ClusterFirewall as tells whether nodes can send queries."""

    metadata: Identity
    spec: FirewallSpec


RESOURCES = Watch(NODE_LOCAL_DNS, NodeLocalDNS)
"""In every namespace, so that a misplaced one can be told so."""

KUBE_PROXY = Watch(CONFIG_MAP, ConfigMap, SYSTEM, "kube-proxy")
EKS_KUBE_PROXY = Watch(CONFIG_MAP, ConfigMap, SYSTEM, "kube-proxy-config")
KUBELET = Watch(CONFIG_MAP, ConfigMap, SYSTEM, "kubelet-config")
COREDNS = Watch(CONFIG_MAP, ConfigMap, SYSTEM, "coredns")
SYSTEM_KUBE_DNS = Watch(SERVICE, Service, SYSTEM, KUBE_DNS)
OWN_SERVICES = Watch(SERVICE, Service, labels="app.kubernetes.io/name=netsteward")
"""A cluster may have netsteward's DNS Service, in the manager's namespace, in place of kube-dns."""


def _system_pods(labels: str) -> Watch[Object]:
    running = "status.phase!=Succeeded,status.phase!=Failed"
    return Watch(POD, Object, SYSTEM, "", labels, running, metadata_only=True, optional=True)


OWN_PODS = _system_pods("app.kubernetes.io/component=manager"), _system_pods(SPARE_LABELS)
DNS_PODS = _system_pods("k8s-app=kube-dns")
"""CoreDNS's, and ours once they stand behind kube-dns."""
POLICIES = Watch(CLUSTER_DNS_POLICY, StoredPolicy, optional=True)
FIREWALLS = Watch(CLUSTER_FIREWALL, Firewall, optional=True)


@dataclass(frozen=True)
class Scope:
    namespace: str = SYSTEM
    fallback_domain: str = "cluster.local"
    dns_config_map: Key | None = None
    """Default: kube-dns in `namespace`, which the cache would read by itself."""
    further_domains: tuple[str, ...] = ()
    """Those that the manager's flags make cluster DNS answer."""
    unusual_upstreams: bool = False
    """Whether the flags make cluster DNS resolve other names differently from the nodes."""
    autopath: bool = False
    aliases: tuple[str, ...] = ()
    """Of the cluster's domain."""
    new_key: Callable[[], str] = lambda: secrets.token_hex(KEY_BYTES)
    """For a cache that has none yet."""

    @property
    def own_namespace(self) -> Watch[Namespace]:
        return Watch(NAMESPACE, Namespace, name=self.namespace, optional=True)

    @property
    def service_account(self) -> Watch[ServiceAccount]:
        return Watch(SERVICE_ACCOUNT, ServiceAccount, self.namespace, NAME)

    @property
    def config_map(self) -> Watch[ConfigMap]:
        return Watch(CONFIG_MAP, ConfigMap, self.namespace, NAME)

    @property
    def daemon_set(self) -> Watch[DaemonSet]:
        return Watch(DAEMON_SET, DaemonSet, self.namespace, NAME)

    @property
    def daemon_sets(self) -> Watch[Object]:
        """Among which there may be a cache under another name."""
        return Watch(DAEMON_SET, Object, self.namespace, metadata_only=True, optional=True)

    @property
    def services(self) -> Watch[Service]:
        """Our two, and whichever is the cluster's DNS."""
        return Watch(SERVICE, Service, self.namespace)

    @property
    def stub_domains(self) -> Watch[ConfigMap]:
        """The ConfigMap that configures cluster DNS."""
        return Watch(CONFIG_MAP, ConfigMap, *(self.dns_config_map or (self.namespace, KUBE_DNS)))


def cached(view: View, watch: Watch[T], name: str = "") -> T | None:
    """The object of this name, or the only one that a watch by name can hold."""
    return view[watch].get((watch.namespace, name or watch.name))
