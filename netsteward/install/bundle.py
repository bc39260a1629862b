"""A whole install, in the order in which it can be applied."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from api.crd import CustomResource
from api.kind import NAMESPACE, SERVICE_ACCOUNT
from api.meta import Json, Key
from netsteward import __version__
from netsteward.install import DEFAULT_NAMESPACE, agent, kube_dns, workload
from netsteward.install.admission import dns_guard, failsafe_guard, firewall_entries, resolver_guard
from netsteward.install.admission.policy import BINDING, POLICY
from netsteward.install.kube_dns import KubeDns
from netsteward.install.rbac import manager_rbac, team_roles
from netsteward.install.workload import NAME
from netsteward.process.controllers import build_controllers
from netsteward.process.roles import RUN, RunSettings

DEFAULT_IMAGE = f"{NAME}:{__version__}"

FIXED_AGENT_FLAGS = (
    *("cleanup", "kubeconfig", "context", "node-name", "state-dir"),
    *("metrics-bind-address", "health-probe-bind-address"),
)
DEBUG_PORT = 8082
_DEBUG = {"debug-bind-address": f"127.0.0.1:{DEBUG_PORT}"}
# No uninstall or prune may delete these in passing: a CRD or a Namespace takes its users' objects
# with it, and a guard that is gone would let the next attempt through.
_KEEP = {
    "helm.sh/resource-policy": "keep",
    "kustomize.toolkit.fluxcd.io/prune": "disabled",
    "argocd.argoproj.io/sync-options": "Prune=false,Delete=false",
}


@dataclass(frozen=True)
class Install:
    image: str = DEFAULT_IMAGE
    namespace: str = DEFAULT_NAMESPACE
    """Holds the Lease and the manager's state, and the pods unless `kube_dns` is set."""
    run_arguments: tuple[str, ...] = ()
    kube_dns: bool = False
    with_agent: bool = False
    agent_arguments: tuple[str, ...] = ()
    service: KubeDns = field(default_factory=KubeDns)
    """The Service that the pods join if `kube_dns` is set."""
    cluster_ip: str = ""
    """A fixed address for our own DNS Service, which kubelets then point at."""
    left_out: frozenset[tuple[str, str]] = frozenset()
    """By kind and name, objects for which the cluster already has someone else's."""

    @cached_property
    def flags(self) -> RunSettings:
        """The settings as the pods will see them. Raises click's UsageError."""
        return RUN.parse([*_spelled(self._home), *self._arguments])

    def objects(self) -> list[Json]:
        objects = [
            *self.crds(),
            *self.policies(),
            *self.home(),
            *self.rbac(),
            *self.team_roles(),
            *self.manager(),
            *(self.agent() if self.with_agent else ()),
        ]
        # Policies go first, because the API server takes a second to enforce a new one.
        objects.sort(key=lambda each: each["kind"] not in (POLICY.name, BINDING.name))
        # This one goes last, so that it still stands while `kubectl delete` goes through the rest.
        return [*self._wanted(objects), *self.guard()]

    def crds(self) -> list[Json]:
        return self._wanted(_labelled(_kept(crd.definition()) for crd in resources(self.flags)))

    def team_roles(self) -> list[Json]:
        return _labelled(role for crd in resources(self.flags) for role in team_roles(crd))

    def policies(self) -> list[Json]:
        """Admission checks that no CRD can make."""
        return _labelled(firewall_entries.objects()) if "firewall" in self.flags.controllers else []

    def guard(self) -> list[Json]:
        """The policy that keeps DNS, if the cluster's pods depend on this install."""
        if self.kube_dns:
            labels = json.dumps(dict(self.service.selector), sort_keys=True, separators=(",", ":"))
            return guard_of(kube_dns.KEY, labels, self.namespace)
        own = self.namespace, workload.DNS_SERVICE
        return guard_of(own, "{}", self.namespace) if self.cluster_ip else []

    def home(self) -> list[Json]:
        return _labelled(_namespace(self.namespace, "restricted"))

    def rbac(self) -> list[Json]:
        metadata = {"name": NAME, "namespace": self.pod_namespace}
        account = {**SERVICE_ACCOUNT.type_meta, "metadata": metadata}
        roles = manager_rbac(self.flags, NAME, self.pod_namespace)
        return _labelled([account, *roles], "manager")

    def manager(self) -> list[Json]:
        objects = workload.objects(
            self.image,
            self.pod_namespace,
            self._arguments,
            self.flags,
            pod_labels=self.service.selector if self.kube_dns else {},
            defaults=_DEBUG | self._fitted,
            port_names=self.service.port_names if self.kube_dns else {},
            cluster_ip=self.cluster_ip,
        )
        return list(objects)

    def agent(self, *, with_arguments: bool = True) -> list[Json]:
        """The agents, in a namespace of their own: `restricted` forbids the host's network."""
        namespace = self.namespace
        if not _is_built_in(namespace):
            namespace = f"{namespace.removesuffix('-system')[:57]}-agent"
        guards = *failsafe_guard.objects(agent.NAME), *resolver_guard.objects()
        home = _namespace(namespace, "privileged")
        arguments = self._all_agent_arguments() if with_arguments else ()
        pods = agent.daemon_set(self.image, namespace, arguments)
        return _labelled([*guards, *home, *agent.account(namespace), pods], "agent")

    def _all_agent_arguments(self) -> tuple[str, ...]:
        """The user's, after what agents must know of the cluster's DNS."""
        of_dns = []
        if self.flags.cluster_domain != "cluster.local":
            of_dns.append(f"--cluster-domain={self.flags.cluster_domain}")
        if self.namespace != DEFAULT_NAMESPACE:
            of_dns.append(f"--manager-namespace={self.namespace}")
        return *of_dns, *self.agent_arguments

    def _wanted(self, objects: list[Json]) -> list[Json]:
        return [it for it in objects if (it["kind"], it["metadata"]["name"]) not in self.left_out]

    @property
    def pod_namespace(self) -> str:
        return kube_dns.NAMESPACE if self.kube_dns else self.namespace

    @property
    def _home(self) -> dict[str, str]:
        return {"leader-elect-resource-namespace": self.namespace}

    @property
    def _fitted(self) -> dict[str, str]:
        return self._home | self.service.listeners if self.kube_dns else {}

    @property
    def _arguments(self) -> tuple[str, ...]:
        """The flags of `run`. The fitted ones are in the environment too, which no patch drops."""
        return (*_spelled(self._fitted), *self.run_arguments)


def resources(flags: RunSettings) -> list[CustomResource]:
    """The resources that the enabled controllers serve."""
    return [crd for controller in build_controllers(flags) for crd in controller.crds]


def guard_of(service: Key, pod_labels: str, home: str) -> list[Json]:
    return _labelled(map(_kept, dns_guard.objects(service, pod_labels, home)))


def _spelled(flags: dict[str, str]) -> list[str]:
    return [f"--{flag}={value}" for flag, value in flags.items()]


def _kept(body: Json) -> Json:
    metadata = body["metadata"]
    return body | {"metadata": metadata | {"annotations": metadata.get("annotations", {}) | _KEEP}}


def _is_built_in(namespace: str) -> bool:
    return namespace == "default" or namespace.startswith("kube-")


def _namespace(name: str, level: str) -> Iterator[Json]:
    if _is_built_in(name):  # a Pod Security level there would lock out the cluster's own pods
        return
    labels = {f"pod-security.kubernetes.io/{mode}": level for mode in ("enforce", "warn")}
    yield _kept({**NAMESPACE.type_meta, "metadata": {"name": name, "labels": labels}})
    # Some clusters admit critical pods outside kube-system only where a quota covers them.
    critical = {
        "scopeName": "PriorityClass",
        "operator": "In",
        "values": [workload.PRIORITY_CLASS, "system-node-critical"],
    }
    yield {
        "apiVersion": "v1",
        "kind": "ResourceQuota",
        "metadata": {"name": f"{NAME}-critical-pods", "namespace": name},
        "spec": {"hard": {"pods": "100k"}, "scopeSelector": {"matchExpressions": [critical]}},
    }


def _labelled(objects: Iterable[Json], component: str = "") -> list[Json]:
    labels = {"app.kubernetes.io/name": NAME}
    if component:
        labels["app.kubernetes.io/component"] = component

    def label(metadata: Json) -> Json:
        return metadata | {"labels": labels | metadata.get("labels", {})}

    return [each | {"metadata": label(each["metadata"])} for each in objects]
