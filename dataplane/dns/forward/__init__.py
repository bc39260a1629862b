"""Names that are not ours.

`Forwarder.ask` finds the question's `Route`, by its domain or by the `Forwarding` that a rule
named, and looks in the `Cache`. On a miss the client joins the `Errand` of that question, or starts
one. An errand's `Flight` tries the route's `Upstream`s in turn, with one `Exchange` for each try.
An exchange goes out through a UDP socket of `Ports`, or a TCP or TLS connection of `Streams`. The
reply is checked, cached and given to all who wait. When too many wait, `shedding` says who goes.
A question that no server could answer is kept in `Failures`, and `Prober` watches failed servers.
"""
