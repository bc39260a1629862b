"""Installs Kubernetes' node-local DNS cache, as a NodeLocalDNS asks.

`plan` drives it. `discovery` fills in what the spec leaves out, and `routes` decides which names go
to cluster DNS. From those, `corefile` and `manifests` make the children, and `patches` applies the
user's changes. `faults`, `rollout` and `advice` give the status.
"""
