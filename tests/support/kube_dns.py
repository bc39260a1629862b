"""A kube-dns Service on a control plane without nodes. The test says which pods are behind it."""

from netsteward.install.admission.dns_guard import NAME as GUARD
from tests.support.cluster import Refused
from tests.support.waiting import eventually_equal

SYSTEM = "kube-system"
ALONE = "only netsteward serves"


def add_kube_dns(cluster):
    ports = [{"name": each.lower(), "port": 53, "protocol": each} for each in ("UDP", "TCP")]
    metadata = {"name": "kube-dns", "namespace": SYSTEM}
    spec = {"selector": {"k8s-app": "kube-dns"}, "ports": ports}
    cluster.apply({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec})


def serve(cluster, *ready, unready=(), service="kube-dns", namespace=SYSTEM):
    """Makes a pod of each named Deployment an endpoint, and waits until the guard knows."""
    endpoints = [
        {
            "addresses": [f"10.244.0.{number}"],
            "conditions": {"ready": name in ready},
            "targetRef": {"kind": "Pod", "name": f"{name}-1"},
        }
        for number, name in enumerate([*ready, *unready], 1)
    ]
    labels = {"kubernetes.io/service-name": service}
    cluster.apply(
        {
            "apiVersion": "discovery.k8s.io/v1",
            "kind": "EndpointSlice",
            "metadata": {"name": "by-hand", "namespace": namespace, "labels": labels},
            "addressType": "IPv4",
            "endpoints": endpoints,
        }
    )
    if cluster.get("ValidatingAdmissionPolicyBinding", GUARD):
        eventually_equal(lambda: _is_guarded(cluster), ready == ("netsteward",))


def _is_guarded(cluster):
    metadata = {"name": "netsteward-uninstall", "namespace": SYSTEM}
    try:
        cluster.create(
            {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}, dryRun="All"
        )
    except Refused as error:
        return ALONE in str(error) or str(error)
    return False
