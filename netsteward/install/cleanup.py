"""A DaemonSet that takes the firewall's rules out of each node's kernel, and then only waits."""

from api.kind import DAEMON_SET
from api.meta import Json
from netsteward.install import agent

NAME = "netsteward-cleanup"
LABELS = {"app.kubernetes.io/name": NAME}
_AS_FOR_AGENTS = (
    *("hostNetwork", "dnsPolicy", "volumes"),
    *("priorityClassName", "nodeSelector", "tolerations"),
)


def daemon_set(image: str, namespace: str, pull_secrets: tuple[str, ...] = ()) -> Json:
    """Its pods are Ready once the rules are gone. They run where agents do, and as they do."""
    [agents] = (each for each in agent.objects(image, namespace) if each["kind"] == DAEMON_SET.name)
    model = agents["spec"]["template"]["spec"]
    container = {"image": image, "securityContext": model["containers"][0]["securityContext"]}
    cleanup = {
        "name": "cleanup",
        "args": ["agent", "--cleanup", f"--state-dir={agent.STATE_DIR}"],
        "volumeMounts": model["containers"][0]["volumeMounts"],
    }
    pod = {field: model[field] for field in _AS_FOR_AGENTS} | {
        "automountServiceAccountToken": False,
        "imagePullSecrets": [{"name": name} for name in pull_secrets],
        "terminationGracePeriodSeconds": 1,
        "initContainers": [container | cleanup],
        "containers": [container | {"name": "done", "command": ["sleep", "infinity"]}],
    }
    return {
        **DAEMON_SET.type_meta,
        "metadata": {"name": NAME, "namespace": namespace, "labels": LABELS},
        "spec": {
            "selector": {"matchLabels": LABELS},
            "template": {"metadata": {"labels": LABELS}, "spec": pod},
        },
    }
