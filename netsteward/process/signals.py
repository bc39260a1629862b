"""Signals before the event loop runs."""

import signal
import sys


def exit_on_sigterm() -> None:
    """Exits on SIGTERM during the imports. A container's first process would ignore it."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
