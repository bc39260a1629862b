"""Whether a stored spec holds anything that is neither ours nor the API server's. No I/O.

An apply leaves alone each field that it does not name: `privileged: true` from a hand-made install
would stay, and so would a node selector that someone added. Such a spec is replaced instead.
A default that is missing below costs a write that changes nothing, and no more.
"""

from typing import Any

_SERVER_DEFAULTS: dict[str, Any] = {
    "revisionHistoryLimit": 10,
    "maxSurge": 0,
    "securityContext": {},
    "resources": {},
    "restartPolicy": "Always",
    "schedulerName": "default-scheduler",
    "terminationGracePeriodSeconds": 30,
    "terminationMessagePath": "/dev/termination-log",
    "terminationMessagePolicy": "File",
    "imagePullPolicy": "IfNotPresent",
    "defaultMode": 0o644,
    "apiVersion": "v1",
    "divisor": "0",
    "protocol": "TCP",
    "scheme": "HTTP",
    "periodSeconds": 10,
    "timeoutSeconds": 1,
    "successThreshold": 1,
    "failureThreshold": 3,
    "type": "ClusterIP",
    "sessionAffinity": "None",
    "internalTrafficPolicy": "Cluster",
}
_SERVER_CHOSEN = (
    *("serviceAccount", "hostPort", "targetPort"),  # copies of other fields
    *("clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy"),
)


def has_foreign_fields(stored: Any, wanted: Any) -> bool:
    """Whether `stored` has more than `wanted`, or a list in an order that an apply would mix up."""
    if isinstance(stored, dict) and isinstance(wanted, dict):
        return any(
            has_foreign_fields(value, wanted[field])
            if field in wanted
            else not _is_default(field, value)
            for field, value in stored.items()
        )
    if isinstance(stored, list) and isinstance(wanted, list):
        return len(stored) > len(wanted) or any(map(_item_differs, stored, wanted))
    return False


def _item_differs(stored: Any, wanted: Any) -> bool:
    if not (isinstance(stored, dict) and isinstance(wanted, dict)):
        return False  # a list of plain values is applied as a whole
    keys = ("name", "mountPath", "port", "containerPort", "protocol")
    renamed = any(stored.get(key) != wanted[key] for key in keys if key in wanted)
    return renamed or has_foreign_fields(stored, wanted)


def _is_default(field: str, value: Any) -> bool:
    return field in _SERVER_CHOSEN or value in (None, _SERVER_DEFAULTS.get(field))
