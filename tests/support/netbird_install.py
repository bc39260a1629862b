"""A stand-in for NetBird's chart and for a router that its operator made.

The names, labels, rights and the webhook's settings are those of netbirdio/kubernetes-operator 0.8.
"""

import json

from api.egress.spec import FORWARDER_LABEL
from tests.support.netbird import netbird_crd

NAMESPACE = "netbird"
_OPERATOR = {"app.kubernetes.io/name": "netbird-operator"}


def chart(folder):
    """Its CRDs are in crds/, so they outlast the release. Every new pod needs its webhook."""
    egresses = netbird_crd()
    del egresses["spec"]["names"]["categories"]
    schema = {"openAPIV3Schema": {"type": "object"}}
    routers = _object(
        "apiextensions.k8s.io/v1", "CustomResourceDefinition", "networkrouters.netbird.io"
    )
    routers["spec"] = {
        "group": "netbird.io",
        "names": {"kind": "NetworkRouter", "plural": "networkrouters"},
        "scope": "Namespaced",
        "versions": [{"name": "v1alpha1", "served": True, "storage": True, "schema": schema}],
    }
    service = {"name": "netbird-operator-webhook-service", "namespace": NAMESPACE}
    pods = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}
    hook = {
        "name": "mpod-v1.netbird.io",
        "clientConfig": {"service": service},
        "failurePolicy": "Fail",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "rules": [pods | {"operations": ["CREATE"]}],
    }
    kind = "admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration"
    operator = _deployment("netbird-operator", _OPERATOR, {"containers": [_container("operator")]})
    files = {
        "Chart.yaml": {"apiVersion": "v2", "name": "netbird-operator", "version": "0.8.0"},
        "crds/egresses.yaml": egresses,
        "crds/routers.yaml": routers,
        "templates/webhook.yaml": _object(*kind, "netbird-operator-mpod-webhook", webhooks=[hook]),
        "templates/deployment.yaml": operator,
    }
    for name, body in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps(body, indent=1))
    return folder


def add_router(cluster, name):
    forwarder, rbac = f"networkrouter-{name}-forwarder", "rbac.authorization.k8s.io/v1"
    labels = {"app.kubernetes.io/name": "networkrouter", "app.kubernetes.io/instance": name}
    arguments = ["--configmap-name", forwarder, "--configmap-namespace", NAMESPACE]
    containers = [_container("netbird"), _container("kube-egress-forwarder") | {"args": arguments}]
    pod = {"containers": containers, "serviceAccountName": forwarder}
    service = _object("v1", "Service", forwarder, spec={"clusterIP": "None", "selector": labels})
    service["metadata"]["labels"] = {FORWARDER_LABEL: name}
    rule = {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get", "watch"]}
    binding = {
        "roleRef": {"kind": "Role", "name": forwarder},
        "subjects": [{"kind": "ServiceAccount", "name": forwarder}],
    }
    for each in (
        _object("netbird.io/v1alpha1", "NetworkRouter", name),
        service,
        _object(rbac, "Role", forwarder, rules=[rule]),
        _object(rbac, "RoleBinding", forwarder, **binding),
        _deployment(f"networkrouter-{name}", labels, pod),
    ):
        each["metadata"]["namespace"] = NAMESPACE
        cluster.create(each)


def _object(version, kind, name, **fields):
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name}, **fields}


def _container(name):
    return {"name": name, "image": f"registry.example/netbirdio/{name}:v0"}


def _deployment(name, labels, pod):
    template = {"metadata": {"labels": labels}, "spec": pod}
    spec = {"selector": {"matchLabels": labels}, "template": template}
    metadata = {"name": name, "labels": labels}
    return _object("apps/v1", "Deployment", name, spec=spec) | {"metadata": metadata}
