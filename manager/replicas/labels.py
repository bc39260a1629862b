"""The selectors that find the replicas' pods."""

LABELS = "app.kubernetes.io/component=manager"
SPARE_LABELS = "netsteward.dev/role=manager,app.kubernetes.io/component!=manager"
"""Selects the pods behind a kube-dns that wants another value for the usual label."""
