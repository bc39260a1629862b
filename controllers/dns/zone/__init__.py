"""The cluster's own names.

`follower` hands each changed object to the `publisher`, which puts its `records` into the zone.
"""
