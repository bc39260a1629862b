"""Firewall rules, from their meaning to the kernel.

    model            ->  compile               ->  netlink
    what rules mean      what the table holds      messages, a diff, and the only I/O

The agent speaks netlink itself, and never runs `nft`. That program reads every table on the node,
and versions of it crash on each other's notes in sets. So we read only our own table, and write
only what nft 1.0.6 can read. pyroute2 takes ten times as long to encode a set.
"""
