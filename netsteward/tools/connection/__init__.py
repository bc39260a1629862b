"""`explain connection`: follows a pod's connection through the three other explainers.

`explain` walks the links in the order in which the connection meets them. `name`, `egress` and
`firewalls` each ask one explainer, and put its report into a line; `service` reads the port and the
endpoints between them. `links` is the result.
"""
