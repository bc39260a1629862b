"""The sizes and times by which a process talks to the API server."""

from typing import NamedTuple


class Limits(NamedTuple):
    page_objects: int = 500
    page_bytes: int = 4 << 20
    """What a page should take. One of twice that size is dropped, and asked for in parts."""
    reload_seconds: float = 1.0
    """The least time between two readings of the credentials."""
    shortest_restore_seconds: float = 2.0
    """A restore of etcd restarts the API servers, so it leaves no shorter gap in a watch."""
    event_backlog: int = 256
    event_retry_seconds: float = 5.0


DEFAULT_LIMITS = Limits()
