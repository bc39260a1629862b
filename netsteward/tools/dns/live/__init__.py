"""`dns top` and `dns tap`.

A session reads frames from every replica's debug address, and follows the cluster's pods to put
names to addresses. `top` adds the frames up into a table, and `tap` prints their queries.
"""
