"""The firewall agent's DaemonSet, and the little that it may do."""

from api.firewall.node import NODE_FIREWALL
from api.meta import Json
from controllers.agent.settings import POD_VARIABLES
from controllers.agent.watch import RIGHTS
from netsteward.install.admission.policy import enforced
from netsteward.install.rbac import grant

NAME = "netsteward-agent"
# On the host's network, where 8080 and 8081 are often taken, by NodeLocal DNS for one.
METRICS_PORT, PROBE_PORT, DEBUG_PORT = 9641, 9642, 9643
STATE_DIR = "/var/lib/netsteward"
"""On the node too: an emptyDir goes with its pod, which a graceful shutdown ends."""
_SELECTOR = {"app.kubernetes.io/name": "netsteward", "app.kubernetes.io/component": "agent"}
_NODE_CLAIM = "authentication.kubernetes.io/node-name"


def objects(image: str, namespace: str) -> list[Json]:
    """The namespace must admit a pod on the host's network. The policy comes before the rights."""
    return [
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": _metadata(namespace)},
        *_own_status_only(namespace),
        *grant(NAME, RIGHTS, NAME, namespace),
        _daemon_set(image, namespace),
    ]


def _metadata(namespace: str = "") -> Json:
    scope = {"namespace": namespace} if namespace else {}
    return {"name": NAME, **scope, "labels": dict(_SELECTOR)}


def _own_status_only(namespace: str) -> list[Json]:
    """RBAC cannot tell one node from another, but a pod's token names the node that it is on."""
    user = f"system:serviceaccount:{namespace}:{NAME}"
    writes = {
        "apiGroups": [NODE_FIREWALL.group],
        "apiVersions": ["*"],
        "resources": [NODE_FIREWALL.plural, f"{NODE_FIREWALL.plural}/status"],
        "operations": ["CREATE", "UPDATE", "DELETE"],
    }
    own_status = (
        "request.?subResource.orValue('') == 'status' && "
        f"request.userInfo.?extra[?'{_NODE_CLAIM}'].orValue([]) == [oldObject.spec.nodeName]"
    )
    policy = {
        "failurePolicy": "Fail",
        "matchConstraints": {"resourceRules": [writes]},
        "matchConditions": [
            {"name": "the-agent", "expression": f"request.userInfo.username == '{user}'"}
        ],
        "validations": [
            {
                "expression": own_status,
                "message": "an agent may write only the status of its own node's NodeFirewalls",
                "reason": "Forbidden",
            }
        ],
    }
    return enforced(NAME, policy)


def _daemon_set(image: str, namespace: str) -> Json:
    pod = {
        "serviceAccountName": NAME,
        "hostNetwork": True,
        "dnsPolicy": "Default",
        "priorityClassName": "system-node-critical",
        "nodeSelector": {"kubernetes.io/os": "linux"},
        "tolerations": [{"operator": "Exists"}],
        "enableServiceLinks": False,
        "containers": [_container(image)],
        "volumes": [
            {"name": "state", "hostPath": {"path": STATE_DIR, "type": "DirectoryOrCreate"}}
        ],
    }
    return {
        "apiVersion": "apps/v1",
        "kind": "DaemonSet",
        "metadata": _metadata(namespace),
        "spec": {
            "selector": {"matchLabels": dict(_SELECTOR)},
            # The rules stay in the kernel while an agent is replaced.
            "updateStrategy": {"rollingUpdate": {"maxUnavailable": "10%"}},
            "template": {"metadata": {"labels": dict(_SELECTOR)}, "spec": pod},
        },
    }


def _container(image: str) -> Json:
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
        ],
        "env": [
            {"name": name, "valueFrom": {"fieldRef": {"fieldPath": path}}}
            for name, path in ({"NODE_NAME": "spec.nodeName"} | POD_VARIABLES).items()
        ],
        "volumeMounts": [{"name": "state", "mountPath": STATE_DIR}],
        "ports": [{"name": "metrics", "containerPort": METRICS_PORT}],
        "startupProbe": _probe("/healthz") | {"periodSeconds": 2, "failureThreshold": 60},
        "livenessProbe": _probe("/healthz") | {"failureThreshold": 6},
        "readinessProbe": _probe("/readyz") | {"periodSeconds": 5},
        "resources": {"requests": {"cpu": "10m", "memory": "96Mi"}, "limits": {"memory": "512Mi"}},
        "securityContext": {
            # Kubernetes has no ambient capabilities, so only root can use the one that is added.
            "runAsUser": 0,
            "capabilities": {"drop": ["ALL"], "add": ["NET_ADMIN"]},
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
    }


def _probe(path: str) -> Json:
    return {"httpGet": {"host": "127.0.0.1", "port": PROBE_PORT, "path": path}, "timeoutSeconds": 5}
