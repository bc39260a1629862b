"""The tools that take a fleet to default-deny.

`flows` reads from each agent what its Deny rules caught, and names the peers through `directory`.
`suggest` turns the flows of the cluster's own nodes and pods into `allow_rules`. For
`check --diff`, `preview` works out each node's rules after a change, and tries on them what `needs`
finds that the cluster depends on.
"""
