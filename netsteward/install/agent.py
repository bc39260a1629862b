"""The firewall agent's DaemonSet, and the little that it may do."""

from api.firewall.node import NODE_FIREWALL
from api.kind import DAEMON_SET, SERVICE_ACCOUNT
from api.meta import Json
from controllers.agent.settings import POD_VARIABLES
from controllers.agent.watch import RIGHTS
from netsteward.install.admission import failsafe_guard
from netsteward.install.admission.policy import enforced, named, requests
from netsteward.install.rbac import grant
from netsteward.install.workload import unexpanded

NAME = "netsteward-agent"
# On the host's network, where 8080 and 8081 are often taken, by NodeLocal DNS for one.
METRICS_PORT, PROBE_PORT, DEBUG_PORT = 9641, 9642, 9643
STATE_DIR = "/var/lib/netsteward"
"""On the node too: an emptyDir goes with its pod, which a graceful shutdown ends."""
ON_EVERY_NODE = {
    "hostNetwork": True,
    "dnsPolicy": "Default",
    "priorityClassName": "system-node-critical",
    "nodeSelector": {"kubernetes.io/os": "linux"},
    "tolerations": [{"operator": "Exists"}],
    "enableServiceLinks": False,
    "volumes": [{"name": "state", "hostPath": {"path": STATE_DIR, "type": "DirectoryOrCreate"}}],
}
"""The fields of a pod that changes each node's rules."""
WITH_STATE_AND_NET_ADMIN = {
    "volumeMounts": [{"name": "state", "mountPath": STATE_DIR}],
    "securityContext": {
        # Kubernetes has no ambient capabilities, so only root can use the one that is added.
        "runAsUser": 0,
        "capabilities": {"drop": ["ALL"], "add": ["NET_ADMIN"]},
        "allowPrivilegeEscalation": False,
        "readOnlyRootFilesystem": True,
        "seccompProfile": {"type": "RuntimeDefault"},
    },
}
"""The fields of its containers."""
_SELECTOR = {"app.kubernetes.io/name": "netsteward", "app.kubernetes.io/component": "agent"}
_NODE_CLAIM = "authentication.kubernetes.io/node-name"


def account(namespace: str) -> list[Json]:
    """The agents' ServiceAccount. The policy that narrows its rights comes before them."""
    metadata = {"name": NAME, "namespace": namespace, "labels": _SELECTOR}
    return [
        {**SERVICE_ACCOUNT.type_meta, "metadata": metadata},
        *_own_status_only(namespace),
        *grant(NAME, RIGHTS, NAME, namespace),
    ]


def _own_status_only(namespace: str) -> list[Json]:
    """Limits an agent to the node that its token names, which RBAC cannot do."""
    user = f"system:serviceaccount:{namespace}:{NAME}"
    resources = NODE_FIREWALL.plural, f"{NODE_FIREWALL.plural}/status"
    writes = requests("CREATE UPDATE DELETE", NODE_FIREWALL.group, resources)
    own_status = (
        "request.?subResource.orValue('') == 'status' && "
        f"request.userInfo.?extra[?'{_NODE_CLAIM}'].orValue([]) == [oldObject.spec.nodeName]"
    )
    validation = {
        "expression": own_status,
        "message": "an agent may write only the status of its own node's NodeFirewalls",
        "reason": "Forbidden",
    }
    by_agents = named({"the-agent": f"request.userInfo.username == '{user}'"})
    return enforced(NAME, [writes], {"matchConditions": by_agents, "validations": [validation]})


def daemon_set(image: str, namespace: str, arguments: tuple[str, ...]) -> Json:
    """The agents. Their namespace must admit a pod on the host's network."""
    metadata: Json = {"name": NAME, "namespace": namespace, "labels": _SELECTOR}
    if arguments:
        metadata["annotations"] = {failsafe_guard.DECLARED: "\n".join(arguments)}
    pod = {
        "serviceAccountName": NAME,
        **ON_EVERY_NODE,
        "containers": [_container(image, arguments)],
    }
    return {
        **DAEMON_SET.type_meta,
        "metadata": metadata,
        "spec": {
            "selector": {"matchLabels": _SELECTOR},
            # The rules stay in the kernel while an agent is replaced.
            "updateStrategy": {"rollingUpdate": {"maxUnavailable": "10%"}},
            "template": {"metadata": {"labels": _SELECTOR}, "spec": pod},
        },
    }


def _container(image: str, arguments: tuple[str, ...]) -> Json:
    return {
        "name": "agent",
        "image": image,
        "args": [
            "agent",
            "--node-name=$(NODE_NAME)",
            f"--metrics-bind-address=:{METRICS_PORT}",
            f"--health-probe-bind-address=127.0.0.1:{PROBE_PORT}",
            f"--debug-bind-address=127.0.0.1:{DEBUG_PORT}",
            f"--state-dir={STATE_DIR}",
            *map(unexpanded, arguments),
        ],
        "env": [
            {"name": name, "valueFrom": {"fieldRef": {"fieldPath": path}}}
            for name, path in ({"NODE_NAME": "spec.nodeName"} | POD_VARIABLES).items()
        ],
        "ports": [{"name": "metrics", "containerPort": METRICS_PORT}],
        "startupProbe": _probe("/healthz") | {"periodSeconds": 2, "failureThreshold": 60},
        "livenessProbe": _probe("/healthz") | {"failureThreshold": 6},
        "readinessProbe": _probe("/readyz") | {"periodSeconds": 5},
        "resources": {"requests": {"cpu": "10m", "memory": "96Mi"}, "limits": {"memory": "512Mi"}},
        **WITH_STATE_AND_NET_ADMIN,
    }


def _probe(path: str) -> Json:
    return {"httpGet": {"host": "127.0.0.1", "port": PROBE_PORT, "path": path}, "timeoutSeconds": 5}
