"""What every controller shares.

`kube` brings objects from the API server into caches, and sends writes back. `runtime` turns each
change in a cache into a call of a controller's plan, and the plan into writes. `replicas` knows
which replicas serve. `flags` turns typed `settings` into a command line. `pacing` splits long work
so that the event loop can answer DNS in between.
"""
