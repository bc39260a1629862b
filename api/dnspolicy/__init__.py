"""ClusterDNSPolicy, and the namespaced DNSPolicy, whose spec is a part of the other's.

`spec` has the fields and what admission checks. `parse` reads the texts in them, for both `faults`,
which finds what admission cannot, and the dns controller. `advice` finds what `check` warns of,
`limits` measures a spec, `stored` packs it for caches and for status, `changes` puts an edit into
words, and `coverage` serves the node cache.
"""
