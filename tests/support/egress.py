"""Routers and egresses for tests. Their addresses are data: nothing connects to them."""

import json

from tests.support.waiting import eventually

SERVICE_NAME = "kubernetes.io/service-name"


def port(name, number, protocol=None):
    return {"name": name, "port": number} | ({"protocol": protocol} if protocol else {})


def egress(name, namespace, router, target="192.0.2.5", ports=None):
    """The body of a NetworkEgress. `router` is a Router, or its namespace and name."""
    router_namespace, router_name = getattr(router, "key", router)
    is_address = ":" in target or target[-1].isdigit()
    return {
        "apiVersion": "netbird.io/v1alpha1",
        "kind": "NetworkEgress",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {
            "networkRouterRef": {"name": router_name, "namespace": router_namespace},
            "target": {"ip": {"address": target}} if is_address else {"fqdn": {"hostname": target}},
            "ports": [port("https", 443)] if ports is None else ports,
        },
    }


def rules_map(name, namespace, rules):
    """The body of a router's ConfigMap. `rules` is a list, or any text."""
    data = {"rules.json": rules if isinstance(rules, str) else json.dumps(rules)}
    metadata = {"name": name, "namespace": namespace}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}


def copies(cluster, name, namespace):
    """The slices of an egress's Service."""
    return cluster.list("EndpointSlice", namespace, labelSelector=f"{SERVICE_NAME}={name}")


def slice_ports(cluster, name, namespace):
    """The relay's port by port name, on which all of an egress's slices must agree."""
    found = [
        {each["name"]: each["port"] for each in copy["ports"]}
        for copy in copies(cluster, name, namespace)
    ]
    assert all(ports == found[0] for ports in found), found
    return found[0] if found else {}


def slice_addresses(cluster, name, namespace):
    endpoints = (
        each for copy in copies(cluster, name, namespace) for each in copy["endpoints"] or ()
    )
    return sorted(address for endpoint in endpoints for address in endpoint["addresses"])


class Router:
    """A forwarder Service in a namespace of its own, with a slice made by hand for its pods."""

    def __init__(self, cluster, name="office", addresses=("198.51.100.1",), namespace=None, **spec):
        self.cluster = cluster
        self.name = name
        self.namespace = namespace or cluster.new_namespace("router")
        self.key = self.namespace, name
        self.service = f"networkrouter-{name}-forwarder"
        labels = {"netbird.io/forwarder-router-name": name}
        self.body = {
            "apiVersion": "v1",
            "kind": "Service",
            "metadata": {"name": self.service, "namespace": self.namespace, "labels": labels},
            "spec": {"clusterIP": "None", **spec},
        }
        cluster.create(self.body)
        if addresses:
            self.set_endpoints([{"addresses": [address]} for address in addresses])

    def set_endpoints(self, endpoints, slice="a", family="IPv4"):
        metadata = {
            "name": f"{self.service}-{slice}",
            "namespace": self.namespace,
            "labels": {SERVICE_NAME: self.service},
        }
        header = {"apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice"}
        body = {**header, "metadata": metadata, "addressType": family, "endpoints": endpoints}
        self.cluster.apply(body)

    def allow(self, namespaces):
        self.annotate("allowed-namespaces", namespaces)

    def annotate(self, name, value):
        text = json.dumps(value) if isinstance(value, dict) else value
        change = {"metadata": {"annotations": {f"netsteward.dev/{name}": text}}}
        return self.cluster.patch("Service", self.service, change, self.namespace)

    def config_map(self):
        return self.cluster.get("ConfigMap", self.service, self.namespace)

    def write_rules(self, rules, manager="test"):
        return self.cluster.apply(rules_map(self.service, self.namespace, rules), manager)

    def rules(self):
        """What `rules.json` holds, or None while it is absent or corrupt."""
        try:
            return json.loads(self.config_map()["data"]["rules.json"])
        except (TypeError, KeyError, ValueError):
            return None

    def ports(self):
        """The saved port of each (protocol, dest)."""
        return {(rule["protocol"], rule["dest"]): rule["port"] for rule in self.rules() or ()}

    def add(self, name, namespace, target="192.0.2.5", ports=None):
        """Makes or changes an egress, waits until it is Ready, and returns its slices' ports."""
        self.cluster.apply(egress(name, namespace, self, target, ports))
        self.cluster.wait_for("NetworkEgress", name, namespace)
        return eventually(lambda: slice_ports(self.cluster, name, namespace))


def wait_for_rest(manager):
    """Returns all of a leader's writes, once it has gone a while without a pass or a write."""

    def activity():
        return manager.metric("controller_runtime_reconcile_total"), manager.writes()

    def rested():
        before = activity()
        manager.wait_for_renewals(4)
        return activity() == before and before

    return eventually(rested)[1]
