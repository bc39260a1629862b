"""The five children as plain data, before the user's patches. No I/O."""

from dataclasses import dataclass

from api.kind import CONFIG_MAP, DAEMON_SET, SERVICE, SERVICE_ACCOUNT, Kind
from api.meta import Json
from api.nodelocaldns import METRICS_PORT, SECONDARY_PORTS
from controllers.nodelocaldns.corefile import CacheConfig, corefile
from controllers.nodelocaldns.routes import STUBS, UPSTREAMS
from controllers.nodelocaldns.scope import KUBE_DNS, NAME, UPSTREAM, DaemonSet, Service
from dataplane.nft.local_dns import SECOND_INTERFACE

UPSTREAM_ADDRESS = "netsteward.dev/upstream-address"
"""On the pods. They read that address from their environment once, so a new one restarts them."""
_RESTARTED_AT = "kubectl.kubernetes.io/restartedAt"
_SCRAPE = {"prometheus.io/port": str(METRICS_PORT), "prometheus.io/scrape": "true"}
_STUBS_VOLUME = "kube-dns-config"
_XTABLES_LOCK = "/run/xtables.lock"

Target = tuple[Kind, str]
"""A child's kind and name."""


@dataclass(frozen=True)
class Existing:
    """What is in the cluster now, and cannot change or is not ours to choose."""

    kube_dns: Service | None = None
    upstream: Service | None = None
    metrics: Service | None = None
    daemon_set: DaemonSet | None = None
    served_by_us: bool = False
    """Whether netsteward is the server behind `kube_dns`."""

    @property
    def pod_metadata(self) -> Json:
        return self.daemon_set.spec["template"].get("metadata", {}) if self.daemon_set else {}

    @property
    def mounts_ours(self) -> bool:
        pod = self.daemon_set.spec["template"].get("spec", {}) if self.daemon_set else {}
        return any(
            (volume["name"], volume.get("configMap", {}).get("name")) == (_STUBS_VOLUME, NAME)
            for volume in pod.get("volumes", ())
        )

    @property
    def upstream_address(self) -> str | None:
        """The address of kube-dns-upstream or, while that is made again, the one the pods have."""
        if self.upstream:
            return self.upstream.spec.get("clusterIP")
        address: str | None = self.pod_metadata.get("annotations", {}).get(UPSTREAM_ADDRESS)
        return address


def manifests(settings: CacheConfig, existing: Existing, namespace: str) -> dict[Target, Json]:
    def child(kind: Kind, name: str, body: Json, **metadata: Json) -> tuple[Target, Json]:
        labels = {"k8s-app": name, "app.kubernetes.io/managed-by": "netsteward"}
        named = {"name": name, "namespace": namespace, "labels": labels}
        return (kind, name), {**kind.type_meta, "metadata": named | metadata, **body}

    selector, labels = _selector_and_labels(existing)
    metrics = _metrics_spec(existing.metrics, labels)
    corefiles = {f"Corefile{cache.suffix}": corefile(cache) for cache in settings.caches}
    understood = settings.routes.data if settings.mounts_ours else {}
    return dict(
        [
            child(SERVICE_ACCOUNT, NAME, {"automountServiceAccountToken": False}),
            child(SERVICE, UPSTREAM, {"spec": _upstream_spec(existing)}),
            child(SERVICE, NAME, {"spec": metrics}, annotations=_SCRAPE),
            child(CONFIG_MAP, NAME, {"data": corefiles | understood}),
            child(DAEMON_SET, NAME, {"spec": _daemon_spec(settings, existing, selector, labels)}),
        ]
    )


def _upstream_spec(existing: Existing) -> Json:
    """A second address for kube-dns's pods, which need not listen on port 53."""
    kube_dns = existing.kube_dns.spec if existing.kube_dns else {}
    targets = {
        port["protocol"]: port["targetPort"]
        for port in kube_dns.get("ports", ())
        if port["port"] == 53
    }
    spec = {
        "selector": kube_dns.get("selector") or {"k8s-app": KUBE_DNS},
        "ports": [
            {"name": name, "port": 53, "protocol": kind, "targetPort": targets.get(kind, 53)}
            for name, kind in (("dns", "UDP"), ("dns-tcp", "TCP"))
        ],
    }
    # A Service's first family never changes.
    if existing.upstream and (families := existing.upstream.spec.get("ipFamilies")):
        return spec | {"ipFamilies": families}
    return spec | ({"ipFamilies": kube_dns["ipFamilies"][:1]} if "ipFamilies" in kube_dns else {})


def _metrics_spec(found: Service | None, pod_labels: Json) -> Json:
    port = {"name": "metrics", "port": METRICS_PORT, "protocol": "TCP", "targetPort": METRICS_PORT}
    address = found.spec.get("clusterIP") if found else None  # immutable
    return {"clusterIP": address or "None", "selector": pod_labels, "ports": [port]}


def _selector_and_labels(existing: Existing) -> tuple[Json, Json]:
    """The DaemonSet's selector and pod labels. An adopted selector is immutable, and stays."""
    labels = {"k8s-app": NAME}
    if existing.daemon_set is None:
        return {"matchLabels": labels}, labels
    selector = existing.daemon_set.spec["selector"]
    selected = {
        *selector.get("matchLabels", ()),
        *(each["key"] for each in selector.get("matchExpressions", ())),
    }
    theirs = existing.pod_metadata.get("labels", {})
    return selector, {
        **{key: value for key, value in labels.items() if key not in selected},
        **{key: value for key, value in theirs.items() if key in selected},
    }


def _daemon_spec(settings: CacheConfig, existing: Existing, selector: Json, labels: Json) -> Json:
    annotations = _SCRAPE | {UPSTREAM_ADDRESS: existing.upstream_address or ""}
    # Taking back a `kubectl rollout restart` would restart the pods a second time.
    if restarted := existing.pod_metadata.get("annotations", {}).get(_RESTARTED_AT):
        annotations[_RESTARTED_AT] = restarted
    ours = {"name": NAME, "items": [{"key": key, "path": key} for key in (STUBS, UPSTREAMS)]}
    stubs = ours if settings.mounts_ours else {"name": KUBE_DNS}
    return {
        "selector": selector,
        "updateStrategy": {"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": "10%"}},
        "template": {
            "metadata": {"labels": labels, "annotations": annotations},
            "spec": {
                "serviceAccountName": NAME,
                "priorityClassName": "system-node-critical",
                "hostNetwork": True,
                "dnsPolicy": "Default",
                "nodeSelector": {"kubernetes.io/os": "linux"},
                "tolerations": [{"operator": "Exists"}],
                "containers": list(map(_container, settings.caches)),
                "volumes": [
                    {
                        "name": "xtables-lock",
                        "hostPath": {"path": _XTABLES_LOCK, "type": "FileOrCreate"},
                    },
                    {"name": _STUBS_VOLUME, "configMap": {**stubs, "optional": True}},
                    *map(_corefile_volume, settings.caches),
                ],
            },
        },
    }


def _corefile_volume(settings: CacheConfig) -> Json:
    key = {"key": f"Corefile{settings.suffix}{settings.corefile_ending}", "path": "Corefile.base"}
    return {"name": f"config-volume{settings.suffix}", "configMap": {"name": NAME, "items": [key]}}


def _container(settings: CacheConfig) -> Json:
    health = {"host": settings.addresses[0], "path": "/health", "port": settings.health_port}
    ports = [
        {"name": "dns", "containerPort": 53, "protocol": "UDP"},
        {"name": "dns-tcp", "containerPort": 53, "protocol": "TCP"},
        {"name": "metrics", "containerPort": METRICS_PORT, "protocol": "TCP"},
    ]
    apart = []
    if settings.is_secondary:
        ports = [{"name": "metrics-2", "containerPort": settings.metrics_port, "protocol": "TCP"}]
        # Each cache deletes its interface as it stops.
        apart = [
            *("-interfacename", SECOND_INTERFACE),
            *("-metrics-listen-address", f"0.0.0.0:{SECONDARY_PORTS[1]}"),
        ]
    return {
        "name": f"node-cache{settings.suffix}",
        "image": settings.image,
        "imagePullPolicy": "IfNotPresent",
        "args": [
            *("-localip", ",".join(settings.addresses)),
            *("-conf", "/etc/Corefile"),
            *("-upstreamsvc", UPSTREAM),
            *("-health-port", str(settings.health_port)),
            # With it, the packet rules go in once CoreDNS is up, and not a minute later.
            *("-pidfile", "/tmp/node-cache.pid"),
            *apart,
        ],
        "resources": {"requests": {"cpu": "25m", "memory": "5Mi"}},
        "securityContext": {"capabilities": {"add": ["NET_ADMIN"]}},
        "ports": ports,
        "livenessProbe": {"httpGet": health, "initialDelaySeconds": 60, "timeoutSeconds": 5},
        # Without it, a rollout would carry a cache that cannot start to every node.
        "readinessProbe": {"httpGet": health, "timeoutSeconds": 5},
        "volumeMounts": [
            {"name": "xtables-lock", "mountPath": _XTABLES_LOCK},
            {"name": f"config-volume{settings.suffix}", "mountPath": "/etc/coredns"},
            {"name": _STUBS_VOLUME, "mountPath": "/etc/kube-dns"},
        ],
    }
