"""DNS policies, from the API server into the pipeline and back into status.

On every replica `enforcer` follows the ClusterDNSPolicies. `selection` gives a `verdict` on each,
by the limits and by the `guard` of the cluster's names. `compile` makes the rules, and the replica
confirms what it then serves and records `events`. On the leader, `status` reports those
confirmations, and saves the last good spec for replicas that start later.

`team_enforcer` does the same for DNSPolicies, with one selection for each of the `teams`. `reach`
works out for whom their rules apply.
"""
