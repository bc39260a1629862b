"""The general path: what becomes of a query, and in which order.

The `resolver` makes a request of a question and its client, whom `askers` and `node_cache`
identify. The `pipeline` takes the request through its steps (policy, then `autopath`) and does no
I/O, so `explain` runs it too. The resolver asks the forwarder where the pipeline says so.
"""
