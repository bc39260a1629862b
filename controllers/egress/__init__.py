"""Gives each NetworkEgress a Service whose endpoints are the relay pods of its router.

`watches` fills the caches, and `triggers` says whose plan a change concerns. `routes` says what an
egress asks for, and `routers` finds its router and what that admits. Then four plans each write one
kind of object:

1. `egress_plan`: the egress's Service, and at the end its status.
2. `rules_plan`: the router's `rules.json`, with the ports that `ports` hands out.
3. `slices_plan`: the Service's slices, from the saved file only (`saved_ports` reads it).
4. `isolation`: the router's NetworkPolicy, from the same ports as the slices.

`takeover` holds them back while NetBird's operator writes the same objects.
"""
