"""A cluster as the NodeLocalDNS plan sees it, made from plain objects."""

import copy
from datetime import UTC, datetime

import msgspec

from controllers.nodelocaldns.declaration import declare
from controllers.nodelocaldns.plan import plan
from controllers.nodelocaldns.scope import RESOURCES, Scope
from manager.kube.store import Store, View
from netsteward.process.roles import RUN

NAME = "node-local-dns"
KEY = "0123456789abcdef" * 2


def resource(name="default", namespace="kube-system", **spec):
    return {
        "apiVersion": "addons.x-k8s.io/v1alpha1",
        "kind": "NodeLocalDNS",
        "metadata": {"name": name, "namespace": namespace},
        "spec": spec,
    }


def config_map(name, data, namespace="kube-system"):
    metadata = {"name": name, "namespace": namespace}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}


def kube_proxy(mode):
    text = f'kind: KubeProxyConfiguration\nipvs:\n  scheduler: ""\nmode: "{mode}"\n'
    return config_map("kube-proxy", {"config.conf": text})


def service(name, *addresses, namespace="kube-system", **spec):
    ports = [
        {"name": protocol.lower(), "port": 53, "protocol": protocol, "targetPort": 1053}
        for protocol in ("UDP", "TCP")
    ]
    spec = {"selector": {"app": "dns"}, "ports": ports} | spec
    if addresses:
        spec["clusterIP"], spec["clusterIPs"] = addresses[0], list(addresses)
        spec["ipFamilies"] = ["IPv6" if ":" in each else "IPv4" for each in addresses]
    metadata = {"name": name, "namespace": namespace}
    return {"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec}


def pod_patch(**pod):
    return {"kind": "DaemonSet", "metadata": {"name": NAME}, "spec": {"template": {"spec": pod}}}


def container_patch(**container):
    return pod_patch(containers=[{"name": "node-cache", **container}])


def own_service(namespace="kube-system"):
    """With it in kube-system, netsteward is taken to be the server behind kube-dns."""
    found = service("netsteward-dns", "10.96.0.53", namespace=namespace)
    found["metadata"]["labels"] = {"app.kubernetes.io/name": "netsteward"}
    return found


def plan_for(subject, *others, flags=(), key=KEY):
    settings = RUN.parse(["--controllers=nodelocaldns", *flags])
    (reconciler,) = declare(settings, None).reconcilers

    def selects(watch, each):
        metadata = each["metadata"]
        return (
            each["kind"] == watch.kind.name
            and watch.namespace in ("", metadata.get("namespace"))
            and watch.name in ("", metadata["name"])
            and watch.labels in ("", *map("=".join, metadata.get("labels", {}).items()))
        )

    stores = {
        watch: Store(
            msgspec.convert(each, watch.type) for each in (subject, *others) if selects(watch, each)
        )
        for watch in reconciler.watches
    }
    view = View(stores, datetime.now(UTC))
    return plan(Scope(settings, lambda: key), stores[RESOURCES].all()[0], view)


def children_of(plan):
    """Each body by kind and name, in the order of writing."""
    bodies = (child.body for stage in plan.stages for child in stage)
    return {(body["kind"], body["metadata"]["name"]): body for body in bodies}


def installed(plan, updated=2):
    """The ConfigMap and the DaemonSet as the API server would hold them, on two nodes."""
    config, pods = (copy.deepcopy(children_of(plan)[it, NAME]) for it in ("ConfigMap", "DaemonSet"))
    owner = {"apiVersion": "v1", "kind": "NodeLocalDNS", "name": "a", "uid": "", "controller": True}
    pods["metadata"]["ownerReferences"] = [owner]
    counts = {"desiredNumberScheduled": 2, "updatedNumberScheduled": updated, "numberAvailable": 2}
    return config, pods | {"status": counts}


def container_of(daemon_set):
    containers = daemon_set["spec"]["template"]["spec"]["containers"]
    return next(each for each in containers if each["name"] == "node-cache")


def flags_of(daemon_set):
    arguments = container_of(daemon_set)["args"]
    return dict(zip(arguments[::2], arguments[1::2], strict=True))
