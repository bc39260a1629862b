"""Talks to the API server.

`auth` and `proxy` say how to reach it, and `connection` holds the session. The `client` sends each
request through that. For a `watch`, an `informer` lists and then follows the objects into a
`store`, which plans read; `informers` shares it between controllers, and `on_demand` runs it only
while it is needed. Before a write, `diff` says whether it is needed, and `fence` whether this
replica may still write.
"""
