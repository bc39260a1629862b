"""Fans each ClusterFirewall out to one NodeFirewall per matching node, and resolves AddressSets.

`planner` is the way in. The `state` of one firewall has two editions of the rules: those of the
spec, and the last good ones (`revisions`; or `recovery`, where none are saved). `shares` says what
each edition gives a node, and `nodes` lists each node with its child and both shares. In `fanout`:

- if `acceptance` refuses the new rules, or they must wait for another firewall's (`order`), every
  node gets the last good rules;
- if there is a `rollout`, that module says which nodes get the new rules so far, and `pod_health`
  says whether they do harm there;
- otherwise every node gets the new rules.

`placement` makes children of that. Once every node may have the new rules, they are saved as the
last good ones. `progress` sums up the agents' reports, each of which counts only while `liveness`
knows nothing against it.

`sets` writes an AddressSet's members to its status, where agents read them. So a node that joins
changes its sets and its own NodeFirewalls, and no other node's. Only `metrics` and `cluster_set` do
any I/O.
"""
