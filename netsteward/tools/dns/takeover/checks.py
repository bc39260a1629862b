"""What can be told from the objects alone. No I/O."""

from collections import Counter

from netsteward.install.kube_dns import NAMESPACE
from netsteward.tools.dns.takeover.backends import Backends, dns_ports
from netsteward.tools.shared.output import Report, count

_REFIT = "apply `netsteward manifests --kube-dns --from-cluster`, or set the chart's kubeDNS values"


class Check(Report):
    name: str
    passed: bool
    message: str


def selected(backends: Backends) -> Check:
    """Whether the Service selects the pods that our Deployment makes."""
    key = backends.manager.metadata.key
    ours = next((each for each in backends.deployments if each.metadata.key == key), None)
    if ours is None:
        problem = f"the pods run in {key[0]}, but kube-dns selects only in {NAMESPACE}"
        return Check("selector", False, f"{problem}: {_REFIT}")
    if lacking := sorted(backends.service.spec.selector.items() - ours.pod_labels.items()):
        labels = ", ".join(map("=".join, lacking))
        return Check("selector", False, f"kube-dns selects {labels}, which the pods lack: {_REFIT}")
    return Check("selector", True, "kube-dns selects netsteward's pods")


def ready(backends: Backends) -> Check:
    """Whether every replica takes the queries of each family and protocol."""
    wanted = max(backends.manager.spec.replicas, 1)
    found = Counter((each.family, each.protocol) for each in backends.ours)
    for family in backends.service.spec.ip_families:
        for protocol in dns_ports(backends.service).values():
            if found[family, protocol] < wanted:
                return Check(
                    "endpoints",
                    False,
                    f"{found[family, protocol]} of {wanted} replicas are Ready endpoints for "
                    f"{protocol} over {family}: see `netsteward status`, or {_REFIT}",
                )
    return Check("endpoints", True, f"Ready endpoints of kube-dns: {count(wanted, 'replica')}")


def drainable(backends: Backends) -> Check:
    """Whether a replica can still be evicted once CoreDNS's pods are gone."""
    name, replicas = backends.manager.metadata.name, backends.manager.spec.replicas
    for pod in backends.our_pods:
        covering = {it.metadata.name: it for it in backends.budgets if it.covers(pod.labels)}
        strict = [key for key, budget in covering.items() if budget.needs_all(replicas)]
        if len(covering) > 1:  # the API server then refuses every eviction
            advice = f"run `kubectl -n {NAMESPACE} delete pdb {name}`"
            cause = f"{pod.name} is under the budgets {', '.join(covering)}"
            remedy = advice if name in covering else "narrow a selector"
        elif strict:
            cause = f"the budget {strict[0]} needs every replica"
            remedy = "loosen it, or add a replica"
        else:
            continue
        return Check("budgets", False, f"{cause}, so a node could not be drained: {remedy}")
    return Check("budgets", True, "no disruption budget would block a drain")
