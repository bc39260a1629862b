"""`explain egress`: follows an egress link by link, from the resource to the target.

`explain` reads the objects once, and `objects` judges them with the controller's own code. If they
hold, `explain` reads each relay's live view, and `relays` judges that. `name` asks what DNS
gives the egress's pods for the target's name. `links` is the result.

`router_check` is the part of `check` that reads a router's annotations.
"""
