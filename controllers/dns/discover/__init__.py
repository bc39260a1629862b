"""The names that Ingresses, routes, Services and egresses claim, for rules that `discover` them.

`follower` watches the kinds that such rules name. For each object that changes, `publisher` asks
its kind's entry in `sources` what it claims (see also `gateways` and `egresses`), and brings the
server's claims in line. Who wins a name is decided there, in `dataplane.dns.policy.claims`.
The leader keeps the order of the claims in a ConfigMap (`saved`), which every replica follows.
"""
