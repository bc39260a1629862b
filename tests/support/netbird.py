"""What NetBird's operator does to a cluster, as far as the egress controller can see it."""

import threading
import time

from api.egress.spec import NETWORK_EGRESS_CRD
from tests.support.contract import conditions
from tests.support.egress import SERVICE_NAME

MANAGER = "netbird-operator"


def netbird_crd():
    """Ours without all that NetBird's lacks: two fields of a port, most checks, and our status."""
    definition = NETWORK_EGRESS_CRD.definition()
    root = definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    del root["x-kubernetes-validations"]
    spec, status = (root["properties"][part]["properties"] for part in ("spec", "status"))
    spec["ports"] = {key: spec["ports"][key] for key in ("type", "items", "minItems")}
    for field in ("protocol", "targetPort"):
        del spec["ports"]["items"]["properties"][field]
    text = {"type": "string"}
    spec["networkRouterRef"]["properties"] = {"name": text, "namespace": text}
    del status["ports"], status["lastHandledReconcileAt"]
    return definition


class Operator:
    """Serves one egress to 192.0.2.5:443 under the operator's field manager.

    Like the real one, it is idle until something changes. Then it stamps its slice anew, and
    deletes every other.
    """

    def __init__(self, router, name, namespace, port):
        self._cluster, self._router = router.cluster, router
        self._name, self._namespace, self._port = name, namespace, port
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._follow)
        self.slice = f"{name}-theirs"

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()

    def reconcile(self):
        cluster, router = self._cluster, self._router
        labels = {
            "netbird.io/egress-router-name": router.name,
            "netbird.io/egress-router-namespace": router.namespace,
        }
        owner = cluster.request("GET", self._path("NetworkEgress", self._name))
        spec = {"ports": [{"name": "https", "port": 443}]}
        service = self._apply("v1", "Service", self._name, labels, owner, spec=spec)
        labels |= {
            SERVICE_NAME: self._name,
            "endpointslice.kubernetes.io/managed-by": "netbird-operator.netbird.io",
            "netbird.io/last-updated": str(int(time.time())),
        }
        self._apply(
            *("discovery.k8s.io/v1", "EndpointSlice", self.slice, labels, service),
            addressType="IPv4",
            endpoints=[{"addresses": ["198.51.100.1"]}],
            ports=[{"name": "https", "port": self._port, "protocol": "TCP"}],
        )
        rules = [{"protocol": "TCP", "port": self._port, "dest": "192.0.2.5:443"}]
        router.write_rules(rules, MANAGER)
        for each in cluster.list("EndpointSlice", self._namespace):
            if each["metadata"]["name"] != self.slice:
                cluster.delete("EndpointSlice", each["metadata"]["name"], self._namespace)

    def set_ready(self):
        found = conditions(self._cluster.get("NetworkEgress", self._name, self._namespace))
        found["Ready"] |= {"status": "True", "reason": "Reconciled", "message": ""}
        change = {"status": {"conditions": list(found.values())}}
        where = self._namespace, "status"
        self._cluster.patch("NetworkEgress", self._name, change, *where, fieldManager=MANAGER)

    def _follow(self):
        seen = self._versions()
        while not self._stop.wait(0.05):
            if self._versions() != seen:
                self.reconcile()
                seen = self._versions()

    def _versions(self):
        watched = [self._router.config_map(), *self._cluster.list("EndpointSlice", self._namespace)]
        return [each["metadata"]["resourceVersion"] for each in watched]

    def _path(self, kind, name):
        return self._cluster.path(kind, name, self._namespace)

    def _apply(self, version, kind, name, labels, owner, **fields):
        reference = {key: owner[key] for key in ("apiVersion", "kind")}
        reference |= {key: owner["metadata"][key] for key in ("name", "uid")}
        metadata = {
            "name": name,
            "namespace": self._namespace,
            "labels": labels,
            "ownerReferences": [reference | {"controller": True}],
        }
        body = {"apiVersion": version, "kind": kind, "metadata": metadata, **fields}
        return self._cluster.apply(body, MANAGER)
