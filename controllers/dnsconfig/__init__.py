"""Follows the DNS ConfigMap, and keeps its last good version.

On every replica, `Sync` watches the ConfigMap and our saved copy, asks `Source` which
configuration applies, and hands it to the DNS server through a channel. Once the server has applied
it, `Confirm` says so on the roll of replicas and in a metric. On the leader, `Save` writes the copy
that a replica starts from while the ConfigMap is invalid, and records what has changed.
"""
