"""Services of every sort, and ServiceImports with a CRD of our own writing."""

from tests.support.dns import endpoint, endpoint_slice, headless, service

_PORT = {
    "type": "object",
    "properties": {
        "name": {"type": "string"},
        "protocol": {"type": "string"},
        "port": {"type": "integer"},
    },
}
_SPEC = {
    "type": "object",
    "properties": {
        "type": {"type": "string", "enum": ["ClusterSetIP", "Headless"]},
        "ips": {"type": "array", "items": {"type": "string"}, "maxItems": 2},
        "ports": {"type": "array", "items": _PORT},
    },
}
SERVICE_IMPORT_CRD = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "serviceimports.multicluster.x-k8s.io"},
    "spec": {
        "group": "multicluster.x-k8s.io",
        "scope": "Namespaced",
        "names": {"kind": "ServiceImport", "plural": "serviceimports"},
        "versions": [
            {
                "name": "v1alpha1",
                "served": True,
                "storage": True,
                "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": _SPEC}}},
            }
        ],
    },
}


def service_import(namespace, name, *ips, type="ClusterSetIP"):
    return {
        "apiVersion": "multicluster.x-k8s.io/v1alpha1",
        "kind": "ServiceImport",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {"type": type, "ips": list(ips), "ports": [{"name": "http", "port": 80}]},
    }


def imported_slice(namespace, name, cluster, *endpoints):
    made = endpoint_slice(namespace, f"{name}-{cluster}".lower(), name, list(endpoints))
    made["metadata"]["labels"] = {
        "multicluster.kubernetes.io/service-name": name,
        "multicluster.kubernetes.io/source-cluster": cluster,
    }
    return made


def of_pod(name, address, **fields):
    return endpoint(address, **fields) | {"targetRef": {"kind": "Pod", "name": name}}


def balanced(made, *ingress):
    return made | {"status": {"loadBalancer": {"ingress": list(ingress)}}}


SHOP = [
    service("shop", "web", clusterIP="10.96.0.11"),
    endpoint_slice("shop", "web", "web", [of_pod("web-abc", "10.1.0.1"), endpoint("10.1.0.2")]),
    service("shop", "idle", clusterIP="10.96.0.12", externalIPs=["192.0.2.12"]),
    endpoint_slice("shop", "idle", "idle", [of_pod("idle-abc", "10.1.0.3", ready=False)]),
    service("shop", "new", clusterIP="10.96.0.13"),
    headless("shop", "db"),
    endpoint_slice(
        "shop",
        "db",
        "db",
        [
            of_pod("db-abc", "10.1.0.4"),
            of_pod("db-def", "10.1.0.5", hostname="primary"),
            endpoint("10.1.0.6"),
        ],
    ),
    headless("shop", "pinned", externalIPs=["192.0.2.14"]),
    endpoint_slice("shop", "pinned", "pinned", [endpoint("10.1.0.7")]),
    balanced(
        service("shop", "cloud", type="LoadBalancer", clusterIP="10.96.0.15"),
        {"hostname": "lb.cloud.example"},
    ),
]
