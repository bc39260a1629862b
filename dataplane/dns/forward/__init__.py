"""Resolves the names that are not ours, from a cache and from upstream servers.

`Forwarder.ask` finds the question's `Route` in the `RouteTable`, by its domain or by the
`Forwarding` that a rule named, and looks in the `Cache`. On a miss the client joins that question's
`PendingQuery` on the `WaitList`, or starts one. Its `UpstreamAttempts` try the route's `Upstream`s
in order, with one `Exchange` each, through a socket of the `UdpPool` or of a `StreamPool`. The
reply is checked, cached and given to all who wait. When too many wait, `shedding` says who goes.
What no server could answer is kept in the `FailureCache`, and the `Prober` watches failed servers.
"""
