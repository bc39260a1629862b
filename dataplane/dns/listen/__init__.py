"""Where a packet arrives.

A listener, UDP or TCP, offers each packet to its `Responder`. Most are answered at once from the
fast path. The others go to the general path, which answers now or later through the listener's
`Client`. Work that could hold up the event loop waits for its client's turn (`dns.scheduler`).
"""
