"""Runs the relay beside a NetBird peer, from the rules in one ConfigMap.

`task` watches the ConfigMap and hands each good file to the relay. `metrics` and `view` read the
counts that the relay keeps: one for Prometheus, the other for `explain egress`.
"""
