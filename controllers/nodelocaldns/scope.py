"""What the controller watches, given the one namespace that it serves."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import msgspec

from api.dnspolicy.spec import CLUSTER_DNS_POLICY, DNS_POLICY
from api.dnspolicy.stored import StoredPolicy
from api.firewall.cluster import CLUSTER_FIREWALL, ClusterFirewallSpec
from api.firewall.pods import RUNNING
from api.kind import CONFIG_MAP, DAEMON_SET, NAMESPACE, POD, SERVICE, SERVICE_ACCOUNT
from api.meta import ConfigMap, Identity, Json, Model, Object
from api.nodelocaldns import CACHE_NAME, NODE_LOCAL_DNS, NodeLocalDNS
from controllers.nodelocaldns.settings import NodeLocalDnsSettings
from dataplane.dns.resolve.node_cache import KEY_BYTES
from manager.kube.store import View
from manager.kube.watch import T, Watch
from manager.replicas.labels import LABELS, SPARE_LABELS

NAME = CACHE_NAME
UPSTREAM = "kube-dns-upstream"
KUBE_DNS = "kube-dns"
SYSTEM = "kube-system"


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


class Firewall(Model):
    """A ClusterFirewall without its status, whose changes are then no events."""

    metadata: Identity
    spec: ClusterFirewallSpec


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
    return Watch(POD, Object, SYSTEM, "", labels, RUNNING, metadata_only=True, optional=True)


OWN_PODS = _system_pods(LABELS), _system_pods(SPARE_LABELS)
DNS_PODS = _system_pods("k8s-app=kube-dns")
"""CoreDNS's, and ours once they stand behind kube-dns."""
POLICIES = Watch(CLUSTER_DNS_POLICY, StoredPolicy, optional=True)
TEAM_POLICIES = Watch(DNS_POLICY, Object, metadata_only=True, optional=True)
FIREWALLS = Watch(CLUSTER_FIREWALL, Firewall, optional=True)


@dataclass(frozen=True)
class Scope:
    """The watches that depend on the manager's flags."""

    settings: NodeLocalDnsSettings
    new_key: Callable[[], str] = lambda: secrets.token_hex(KEY_BYTES)
    """Makes the key of a cache that has none yet, or whose key may get out."""

    @property
    def namespace(self) -> str:
        return self.settings.nodelocaldns_namespace

    @property
    def inputs(self) -> list[Watch[Any]]:
        """All that a plan reads, apart from the resources and their children."""
        return [
            *(KUBE_PROXY, EKS_KUBE_PROXY, KUBELET, COREDNS, self.stub_domains),
            *(SYSTEM_KUBE_DNS, OWN_SERVICES, *OWN_PODS, DNS_PODS, self.services),
            *(POLICIES, TEAM_POLICIES, FIREWALLS, self.own_namespace, self.daemon_sets),
        ]

    @property
    def own_namespace(self) -> Watch[Object]:
        return Watch(NAMESPACE, Object, name=self.namespace, metadata_only=True, optional=True)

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
        """All of the namespace, since a cache may run under another name."""
        return Watch(DAEMON_SET, Object, self.namespace, metadata_only=True, optional=True)

    @property
    def services(self) -> Watch[Service]:
        """All of the namespace: our two, and whichever is the cluster's DNS."""
        return Watch(SERVICE, Service, self.namespace)

    @property
    def stub_domains(self) -> Watch[ConfigMap]:
        """The ConfigMap that configures cluster DNS."""
        return Watch(CONFIG_MAP, ConfigMap, *self.settings.config_map)


def cached(view: View, watch: Watch[T], name: str = "") -> T | None:
    """The object of this name, or the only one that a watch by name can hold."""
    return view[watch].get((watch.namespace, name or watch.name))
