"""Tells the kernel which of the node's pods each firewall is for, from a pod's first packet.

A pod sends before its address has reached the API server, and an address soon goes to another pod.
So the table knows a sender by its interface and MAC address too, and holds the new connections of
any other in a queue. `tracker` joins the parts: `held` has those packets, `senders` works out their
pods, and `history` remembers them for flows.
"""
