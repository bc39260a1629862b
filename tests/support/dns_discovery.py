"""Ingresses and Gateway API objects as dicts, and CRDs with the fields of that API that we read."""

from tests.support.dns import service
from tests.support.dns_policy import rule

GROUP = "gateway.networking.k8s.io"


def discover(*kinds, cluster_ip=False, **match):
    body = {"kinds": list(kinds), "clusterIP": cluster_ip}
    return rule("discover", body, **(match or {"domains": "example.com"}))


def _object(api_version, kind, path, spec, status):
    namespace, name = path.split("/")
    metadata = {"namespace": namespace, "name": name}
    body = {"metadata": metadata, "spec": spec, "status": status}
    return {"apiVersion": api_version, "kind": kind} | body


def _is_host_name(text):
    return ":" not in text and text[-1].isalpha()


def balanced(*addresses):
    listed = [{"hostname" if _is_host_name(each) else "ip": each} for each in addresses]
    return {"loadBalancer": {"ingress": listed}}


def ingress(path, hosts, *addresses):
    spec = {"rules": [{"host": host} for host in hosts.split()]}
    return _object("networking.k8s.io/v1", "Ingress", path, spec, balanced(*addresses))


def load_balancer(path, cluster_ip, address, port=443):
    spec = {"type": "LoadBalancer", "clusterIP": cluster_ip, "ports": [{"port": port}]}
    return service(*path.split("/"), **spec) | {"status": balanced(address)}


def annotated(item, hosts, key="external-dns.alpha.kubernetes.io/hostname"):
    return item | {"metadata": item["metadata"] | {"annotations": {key: hosts}}}


def listener(hostname="", name="web", protocol="HTTPS", port=443, **allowed):
    found = {"name": name, "protocol": protocol, "port": port}
    found["allowedRoutes"] = {"namespaces": {"from": "All"}} | allowed
    return found | ({"hostname": hostname} if hostname else {})


def gateway(path, address, *listeners):
    listed = [{"type": "Hostname" if _is_host_name(address) else "IPAddress", "value": address}]
    spec = {"listeners": list(listeners or [listener()])}
    return _object(f"{GROUP}/v1", "Gateway", path, spec, {"addresses": listed})


def _accepted(status):
    return [{"type": "Accepted", "status": status}]


def listener_set(path, *listeners, accepted="True"):
    spec = {"parentRef": {"namespace": "edge", "name": "gw"}, "listeners": list(listeners)}
    return _object(f"{GROUP}/v1", "ListenerSet", path, spec, {"conditions": _accepted(accepted)})


def route(path, hosts, of="HTTPRoute", accepted="True", version="v1", **ref):
    ref = {"namespace": "edge", "name": "gw"} | ref
    spec = {"parentRefs": [ref], "hostnames": hosts.split()}
    status = {"parents": [{"parentRef": ref, "conditions": _accepted(accepted)}]}
    return _object(f"{GROUP}/{version}", of, path, spec, status)


def crd(kind, version="v1"):
    """Defaults a parent's group and kind, as the real ones do, and keeps all other fields."""

    def fields(**known):
        return {"type": "object", "x-kubernetes-preserve-unknown-fields": True, "properties": known}

    defaults = {"group": GROUP, "kind": "Gateway"}
    ref = fields(**{key: {"type": "string", "default": it} for key, it in defaults.items()})
    schema = fields(spec=fields(parentRefs={"type": "array", "items": ref}))
    plural = f"{kind.lower()}s"
    served = {"name": version, "served": True, "storage": True, "subresources": {"status": {}}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {
            "name": f"{plural}.{GROUP}",
            "annotations": {"api-approved.kubernetes.io": "unapproved, for tests"},
        },
        "spec": {
            "group": GROUP,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [served | {"schema": {"openAPIV3Schema": schema}}],
        },
    }


def create_with_status(cluster, item):
    """Does the part of the object's own controller too."""
    meta = cluster.create(item)["metadata"]
    change = {"status": item["status"]}
    return cluster.patch(item["kind"], meta["name"], change, meta["namespace"], "status")
