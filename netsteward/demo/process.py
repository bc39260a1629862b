"""Child processes that never outlive us."""

import contextlib
import fcntl
import functools
import http.client
import os
import random
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from netsteward.demo import binaries

# Leads the child's process group. Its input is a pipe that only we hold, so it sees the end of
# the file however we end, SIGKILL included, and then kills the group.
_WATCHDOG = "trap '' TERM; read _; kill -KILL 0"
_START_SECONDS = 120
_given_ports: set[int] = set()


class StartFailed(Exception):
    pass


def is_free(port: int) -> bool:
    """Whether the port can be bound on loopback, for both TCP and UDP."""
    with socket.socket() as tcp, socket.socket(type=socket.SOCK_DGRAM) as udp:
        try:
            tcp.bind(("127.0.0.1", port))
            udp.bind(("127.0.0.1", port))
        except OSError:
            return False
    return True


def free_port() -> int:
    """A port that stays free: outgoing connections draw from others, and so do other processes."""
    while True:
        port = random.SystemRandom().randrange(20000, 32768)
        if port not in _given_ports and _reserve(port) and is_free(port):
            _given_ports.add(port)
            return port


def _reserve(port: int) -> bool:
    """Locks the port's byte of a file that this user's processes share, until this one ends."""
    try:
        fcntl.lockf(_reservations(), fcntl.LOCK_EX | fcntl.LOCK_NB, 1, port)
    except BlockingIOError:
        return False
    return True


@functools.cache
def _reservations() -> int:
    cache = binaries.cache_folder()
    cache.mkdir(parents=True, exist_ok=True)
    return os.open(cache / "ports", os.O_WRONLY | os.O_CREAT, 0o600)


class Process:
    """A program with its output in a log file, out of reach of the terminal's Ctrl-C."""

    def __init__(
        self, command: Sequence[str | Path], log: Path, env: Mapping[str, str] | None = None
    ) -> None:
        self.log = log
        self._watchdog = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHDOG], stdin=subprocess.PIPE, process_group=0
        )
        with log.open("ab") as output:
            self.child = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env={**os.environ, **(env or {})},
                process_group=self._watchdog.pid,
            )

    def wait_until(self, ready: Callable[[], bool]) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while not ready():
            exited = self.child.poll() is not None
            if exited or time.monotonic() > deadline:
                what = "exited" if exited else f"was not ready after {_START_SECONDS} s"
                tail = "\n".join(self.log.read_text(errors="replace").splitlines()[-15:])
                raise StartFailed(f"{self.log.stem} {what}. Its last lines:\n{tail}")
            time.sleep(0.05)

    def stop(self, grace: float = 0) -> int:
        """Sends SIGTERM, and SIGKILL after `grace` seconds. Returns the exit code."""
        if grace:
            self.child.send_signal(signal.SIGTERM)
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.child.wait(grace)
        self.child.kill()
        if self._watchdog.returncode is None:
            self._watchdog.communicate()
        return self.child.wait()


def answers(connection: http.client.HTTPConnection, path: str, **headers: str) -> bool:
    """Whether a GET succeeds."""
    with contextlib.closing(connection), contextlib.suppress(OSError, http.client.HTTPException):
        connection.request("GET", path, headers=headers)
        return connection.getresponse().status == 200
    return False


def netsteward(*arguments: str) -> list[str]:
    """The command line that runs this installation, whatever the working directory holds."""
    return [sys.executable, "-P", "-m", "netsteward", *arguments]
