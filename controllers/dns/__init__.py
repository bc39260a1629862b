"""Cluster DNS: the records of the Kubernetes DNS specification, kept current from watches.

`controller` starts a server on every replica, and a `part` for each source that feeds it: `zone`
for the cluster's names, `configuration` for the ConfigMap and the upstreams, `policy` for rules,
and `pods` and `node_cache` for who is asking. `explain` builds the same zone and rules from one
reading of the cluster, without a server.
"""
