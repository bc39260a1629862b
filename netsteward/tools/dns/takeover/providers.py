"""Who would scale CoreDNS up again, told by the marks on its Deployment. No I/O."""

from collections.abc import Iterator

from netsteward.tools.dns.takeover.backends import Backends
from netsteward.tools.shared.objects import Workload

_BY_MARK = {
    "eks.amazonaws.com/component": (
        "an EKS add-on restores it. If CoreDNS is one, run `aws eks delete-addon --addon-name "
        "coredns --preserve`; without --preserve the kube-dns Service goes too"
    ),
    "objectset.rio.cattle.io/hash": (
        "k3s applies it again at each start. Create server/manifests/coredns.yaml.skip on each "
        "server; --disable=coredns would delete the kube-dns Service"
    ),
    "meta.helm.sh/release-name": (
        "the next upgrade of its Helm release restores it. Set replicaCount to 0 there; an "
        "uninstall would delete the kube-dns Service"
    ),
    "addonmanager.kubernetes.io/mode": (
        "the provider's add-on manager may restore it, and both servers then answer side by side"
    ),
}


def warnings(backends: Backends) -> Iterator[str]:
    for server in backends.other_servers:
        name = server.metadata.name
        marks = server.metadata.labels.keys() | server.metadata.annotations.keys()
        yield from (f"{name}: {advice}" for mark, advice in _BY_MARK.items() if mark in marks)
        for scaler in (each for each in backends.deployments if _scales(each, name)):
            yield f"{name}: the Deployment {scaler.metadata.name} scales it. Scale that to 0 first"


def _scales(deployment: Workload, name: str) -> bool:
    """Whether it runs cluster-proportional-autoscaler for the Deployment of this name."""
    words = [word for it in deployment.containers for word in (*it.command, *it.args)]
    return bool(deployment.spec.replicas) and f"--target=deployment/{name}" in map(str.lower, words)
