"""A DNS server: authoritative zones in front of a caching forwarder.

    listen -> fast: a reply from a template, or else
           -> resolve: the steps (policy, autopath) -> zone, or forward: cache, upstreams

`server` joins the parts, and `observe` reports on them. `message` parses and writes packets.
`request` has what a step is given and can decide, and `scheduler` shares the time among clients.
"""
