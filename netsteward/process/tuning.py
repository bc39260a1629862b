"""Settings of the interpreter and the process, for a server that runs for months."""

import contextlib
import ctypes
import gc
import platform
import resource
import sys

_SWITCH_INTERVAL = 0.0005  # how long kopf's thread may keep a query from the interpreter
_YOUNG_OBJECTS = 5000  # the default, 700, is reached by a few dozen queries in flight
_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8
_LARGE_BLOCK = 128 * 1024


def tune() -> None:
    """Sets the interpreter and the process up for serving. Call it after the imports."""
    sys.setswitchinterval(_SWITCH_INTERVAL)
    gc.collect()
    gc.freeze()  # a full collection stops the loop, so it should not walk the imported modules
    gc.set_threshold(_YOUNG_OBJECTS)
    raise_file_limit()
    _keep_the_heap_small()


def raise_file_limit() -> None:
    """Raises the limit of open files: the usual 1,024 is below our limits on connections."""
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(ValueError, OSError):  # macOS names a limit that it will not grant
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


def _keep_the_heap_small() -> None:
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, _LARGE_BLOCK)  # else it rises, and freed buffers leave holes
        mallopt(_M_ARENA_MAX, 1)  # else each thread keeps what it has freed
