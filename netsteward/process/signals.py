"""Signals before the event loop runs."""

import signal
import sys


def exit_on_sigterm() -> None:
    """For the second that imports take: as a container's first process we would ignore it."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
