"""The manager's Deployment, with its disruption budget and Services."""

import math
from collections.abc import Iterator, Mapping, Sequence

from api.kind import SERVICE
from api.meta import Json
from netsteward.process.roles import ENV_PREFIX, RunSettings

NAME = "netsteward"
DNS_SERVICE = f"{NAME}-dns"
PRIORITY_CLASS = "system-cluster-critical"
SELECTOR = {"app.kubernetes.io/name": NAME, "app.kubernetes.io/component": "manager"}

_SPARE_SELECTOR = {"netsteward.dev/role": "manager"}
_USER = 65532  # as in the Dockerfile
_SHUTDOWN_SECONDS = 25  # beyond the lame-duck period
# No CPU limit: a throttled replica would delay every lookup. docs/install.md explains the rest.
RESOURCES = {"requests": {"cpu": "150m", "memory": "192Mi"}, "limits": {"memory": "1Gi"}}
_TOLERATIONS = [
    {"key": "CriticalAddonsOnly", "operator": "Exists"},
    {"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"},
]


def objects(
    image: str,
    namespace: str,
    arguments: Sequence[str],
    flags: RunSettings,
    pod_labels: Mapping[str, str],
    defaults: Mapping[str, str],
    port_names: Mapping[str, str],
    cluster_ip: str,
) -> Iterator[Json]:
    """Builds the objects. `flags` is what `netsteward run` makes of `arguments` and `defaults`.

    `pod_labels` and `port_names` are those that another Service expects of the pods.
    """
    ports = _ports(flags, port_names)
    selector = _selector(pod_labels)
    metadata = {"name": NAME, "namespace": namespace, "labels": SELECTOR}
    container = _container(image, arguments, flags, ports) | {"env": _environment(defaults)}
    yield {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": metadata,
        "spec": {
            "replicas": 2,
            "selector": {"matchLabels": selector},
            "strategy": {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}},
            "template": {
                "metadata": {"labels": labels_with(pod_labels)},
                "spec": _pod(container, flags, selector),
            },
        },
    }
    yield {
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": metadata,
        "spec": {
            "selector": {"matchLabels": selector},
            "maxUnavailable": 1,
            "unhealthyPodEvictionPolicy": "AlwaysAllow",
        },
    }
    if "dns" in ports:
        dns = [_service_port(name, 53, ports[name]) for name in ("dns", "dns-tcp")]
        fixed = {"clusterIP": cluster_ip} if cluster_ip else {}
        yield _service(
            metadata, DNS_SERVICE, selector, dns, ipFamilyPolicy="PreferDualStack", **fixed
        )
    if "metrics" in ports:
        metrics = _service_port("metrics", 8080, ports["metrics"])
        yield _service(metadata, f"{NAME}-metrics", selector, [metrics])


def labels_with(pod_labels: Mapping[str, str]) -> Json:
    """All labels of pods that also have those which another Service expects."""
    return {**_selector(pod_labels), **pod_labels}


def unexpanded(argument: str) -> str:
    """Escapes an argument, in which the kubelet would expand $(NAME)."""
    return argument.replace("$", "$$")


def _selector(pod_labels: Mapping[str, str]) -> Json:
    """Our labels, with a spare one in the place of any for which kube-dns wants another value."""
    kept = {key: value for key, value in SELECTOR.items() if pod_labels.get(key, value) == value}
    return kept if kept == SELECTOR else kept | _SPARE_SELECTOR


def _environment(defaults: Mapping[str, str]) -> list[Json]:
    """Sets flags by variables, which stay when a patch replaces `args` as a whole."""
    pod_name = {"name": "POD_NAME", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}
    flags = [
        {"name": f"{ENV_PREFIX}_{flag.upper().replace('-', '_')}", "value": value}
        for flag, value in sorted(defaults.items())
    ]
    return [pod_name, *flags]


def _ports(flags: RunSettings, names: Mapping[str, str]) -> dict[str, Json]:
    """The container's ports, by their usual names."""
    listeners = []
    if "dns" in flags.controllers:
        address = flags.dns_bind_address
        listeners += [("dns", "UDP", address), ("dns-tcp", "TCP", address)]
    if metrics := flags.metrics_bind_address:
        listeners.append(("metrics", "TCP", metrics))
    return {
        name: {"name": names.get(name, name), "containerPort": port, "protocol": protocol}
        for name, protocol, (_, port) in listeners
    }


def _container(
    image: str, arguments: Sequence[str], flags: RunSettings, ports: dict[str, Json]
) -> Json:
    probes = flags.health_probe_bind_address
    assert probes  # `netsteward manifests` refuses an install without

    def get(path: str) -> Json:
        return {"httpGet": {"path": path, "port": probes[1]}}

    def probe(test: Json, period: int, failures: int) -> Json:
        return test | {"periodSeconds": period, "timeoutSeconds": 5, "failureThreshold": failures}

    # By the port's name, so that a replica which listens on another port is never Ready.
    started = {"tcpSocket": {"port": ports["dns-tcp"]["name"]}} if "dns" in ports else None
    return {
        "name": "manager",
        "image": image,
        "args": ["run", *map(unexpanded, arguments)],
        "ports": list(ports.values()),
        "startupProbe": probe(started or get("/healthz"), period=1, failures=120),
        "livenessProbe": probe(get("/healthz"), period=10, failures=6),
        # kube-proxy forgets a stopping pod's UDP flows only once this fails, and that must happen
        # well within the lame-duck period.
        "readinessProbe": probe(get("/readyz"), period=1, failures=2),
        "resources": RESOURCES,
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
            "readOnlyRootFilesystem": True,
        },
        "terminationMessagePolicy": "FallbackToLogsOnError",
    }


def _pod(container: Json, flags: RunSettings, selector: Json) -> Json:
    security: Json = {
        "runAsNonRoot": True,
        "runAsUser": _USER,
        "runAsGroup": _USER,
        "seccompProfile": {"type": "RuntimeDefault"},
    }
    ports = [port["containerPort"] for port in container["ports"]]
    if (lowest := min([*ports, container["livenessProbe"]["httpGet"]["port"]])) < 1024:
        # Unlike NET_BIND_SERVICE, this reaches a process that is not root.
        security["sysctls"] = [
            {"name": "net.ipv4.ip_unprivileged_port_start", "value": str(lowest)}
        ]
    return {
        "serviceAccountName": NAME,
        "priorityClassName": PRIORITY_CLASS,
        "dnsPolicy": "Default",  # the node's resolvers: cluster DNS must not depend on itself
        "enableServiceLinks": False,
        "terminationGracePeriodSeconds": math.ceil(flags.dns_lameduck) + _SHUTDOWN_SECONDS,
        "nodeSelector": {"kubernetes.io/os": "linux"},
        "tolerations": _TOLERATIONS,
        "topologySpreadConstraints": [
            _spread("kubernetes.io/hostname", "DoNotSchedule", selector),
            _spread("topology.kubernetes.io/zone", "ScheduleAnyway", selector),
        ],
        "securityContext": security,
        "containers": [container],
    }


def _spread(topology: str, otherwise: str, selector: Json) -> Json:
    return {
        "topologyKey": topology,
        "maxSkew": 1,
        "whenUnsatisfiable": otherwise,
        "labelSelector": {"matchLabels": selector},
        "matchLabelKeys": ["pod-template-hash"],  # the pods that a rollout replaces do not count
        "nodeTaintsPolicy": "Honor",  # nor do nodes that are cordoned or down
    }


def _service_port(name: str, number: int, to: Json) -> Json:
    return {"name": name, "port": number, "protocol": to["protocol"], "targetPort": to["name"]}


def _service(metadata: Json, name: str, selector: Json, ports: list[Json], **spec: str) -> Json:
    return {
        **SERVICE.type_meta,
        "metadata": metadata | {"name": name},
        "spec": {"selector": selector, "ports": ports, **spec},
    }
