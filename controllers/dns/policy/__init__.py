"""ClusterDNSPolicies, from the API server into the pipeline and back into status.

On every replica `enforcer` follows the policies. `versions` picks the spec of each that is to be in
force, with the limits of `usage` and the `guard` of the cluster's names. `compile` turns it into
rules, and the replica confirms what it then serves and records the `changes`. On the leader, `plan`
reports those confirmations, and saves the last good spec for replicas that start later.
"""
