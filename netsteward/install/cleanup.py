"""A DaemonSet that takes the firewall's rules out of each node's kernel, and then only waits."""

from api.kind import DAEMON_SET
from api.meta import Json
from netsteward.install import agent

NAME = "netsteward-cleanup"
LABELS = {"app.kubernetes.io/name": NAME}


def daemon_set(image: str, namespace: str, pull_secrets: tuple[str, ...]) -> Json:
    """Runs where agents do, and as they do. Its pods are Ready once the rules are gone."""
    container = {"image": image, **agent.WITH_STATE_AND_NET_ADMIN}
    cleanup = {"name": "cleanup", "args": ["agent", "--cleanup", f"--state-dir={agent.STATE_DIR}"]}
    pod = agent.ON_EVERY_NODE | {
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
