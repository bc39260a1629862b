"""The deadline past which a leader may start no write."""

import math
import time

from manager.kube.errors import NotLeader


class Fence:
    """Stops writes at a deadline, even if the process was frozen past it."""

    def __init__(self, deadline: float = math.inf) -> None:
        self.deadline = deadline

    def close(self) -> None:
        self.deadline = -math.inf

    def remaining(self) -> float:
        """Seconds in which a write may still be sent. Safe to call from any thread."""
        remaining = self.deadline - time.monotonic()
        if remaining <= 0:
            raise NotLeader("this replica no longer holds the Lease")
        return remaining
