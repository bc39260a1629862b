"""The cluster's own names.

`follower` hands each changed object to the `publisher`, or to `services`, which put its `records`
into the zone.
"""
