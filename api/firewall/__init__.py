"""The firewall's resources.

Users write a `cluster` firewall, and the manager gives each `node` its share. Both hold the rules
of `rule`, which may name an `addressset` and select `pods`. `faults` and `node_budget` say which
rules can be used.
"""
