"""Relays TCP and UDP from local ports to the destinations that rules name.

`rules` reads the file, and `relay` keeps a listener for each rule. A listener in `tcp` or `udp`
takes a new client, unless `mesh` shows that it came from the mesh, and asks `shared` where to
dial: `addresses` resolves the destination, and `denied` strikes out what must never be dialled.
From then on `poller` reports which sockets are ready, and a `pump` moves each direction of a
stream. `stats` counts what happens under each rule.
"""
