"""Hosts in network namespaces of their own. They need root, and touch nothing outside."""

import contextlib
import ctypes
import os
import re
import shutil
import subprocess
from pathlib import Path

_CLONE_NEWNET = 0x40000000
_OWN = Path("/proc/thread-self/ns/net")
_libc = ctypes.CDLL(None, use_errno=True)


@contextlib.contextmanager
def entered(namespace):
    """Sockets and processes that this thread makes meanwhile are in the namespace, an open file."""
    with _OWN.open() as home:
        _check(_libc.setns(namespace.fileno(), _CLONE_NEWNET))
        try:
            yield
        finally:
            _check(_libc.setns(home.fileno(), _CLONE_NEWNET))


class Host(contextlib.AbstractContextManager):
    """A namespace without a name, so that it ends with this process however that ends."""

    def __init__(self, *, new=True):
        """Without `new`, it is the namespace that this thread has entered."""
        if os.geteuid() or not (shutil.which("nft") and shutil.which("ip")):
            raise RuntimeError("this needs root, and the packages nftables and iproute2")
        if not new:
            self._namespace = _OWN.open()
            return
        with _OWN.open() as home, entered(home):
            _check(_libc.unshare(_CLONE_NEWNET))
            self._namespace = _OWN.open()
        self.sysctl("ipv6/conf/default/accept_dad", 0)  # or link-local ones wait a second
        self.ip("link set lo up")

    def __exit__(self, *_):
        self._namespace.close()

    def entered(self):
        return entered(self._namespace)

    def run(self, *command, stdin=None):
        with self.entered():
            result = subprocess.run(command, input=stdin, capture_output=True, text=True)
        assert result.returncode == 0, f"{command}: {result.stderr}"
        return result.stdout

    def ip(self, *commands):
        # Even with detection off, an IPv6 address is tentative until a kernel worker has run.
        commands = [re.sub(r"^(address add \S*:.*)", r"\1 nodad", each) for each in commands]
        return self.run("ip", "-batch", "-", stdin="\n".join(commands))

    def nft(self, script):
        return self.run("nft", "--file", "-", stdin=script)

    def sysctl(self, name, value):
        with self.entered():
            Path("/proc/sys/net", name).write_text(str(value))

    def link(self, interface, other, other_interface):
        there = f"/proc/{os.getpid()}/fd/{other._namespace.fileno()}"
        self.ip(f"link add {interface} up type veth peer name {other_interface} netns {there}")
        other.ip(f"link set {other_interface} up")


def _check(result):
    if result:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
