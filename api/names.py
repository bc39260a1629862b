"""The form of Kubernetes' names. Regular expressions have no anchors."""

LABEL = "[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?"
"""A label of RFC 1123, such as a namespace's name."""

LABEL_OF_ANY_LENGTH = "[a-z0-9]([-a-z0-9]*[a-z0-9])?"
"""For a field that limits the length by itself, and so gives a clearer message."""

CLUSTERSET = "clusterset.local"
"""The domain of multi-cluster Services."""
