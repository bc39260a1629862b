"""What the end-to-end tests need of this machine."""

import contextlib
import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path

CNI_PLUGINS = Path("/usr/lib/cni")
CGROUP_ROOT = Path("/sys/fs/cgroup")
PACKAGE_OF = {
    "bash": "bash",
    "bridge": "iproute2",
    "buildah": "buildah",
    "catatonit": "catatonit",
    "containerd": "containerd",
    "ctr": "containerd",
    str(CNI_PLUGINS / "bridge"): "containernetworking-plugins",
    "dig": "bind9-dnsutils",
    "gcc": "gcc",
    "git": "git",
    "ip": "iproute2",
    "iptables": "iptables",
    "make": "make",
    "mmdebstrap": "mmdebstrap",
    "mount": "mount",
    "musl-gcc": "musl-tools",
    "nft": "nftables",
    "nsenter": "util-linux",
    "openssl": "openssl",
    "runc": "runc",
    "setpriv": "util-linux",
    "unbound": "unbound",
    "unshare": "util-linux",
    "wg": "wireguard-tools",
    "wireguard-go": "wireguard-go",
}
"""The programs that tests start, but for those that they fetch, and their Debian packages."""
_C_HEADER = Path("/usr/include/netdb.h")


def has_cgroup_v2():
    return (CGROUP_ROOT / "cgroup.controllers").exists()


def unmet_needs():
    """A line for each thing that is missing."""
    if sys.platform != "linux":
        return ["Linux"]
    needs = []
    if os.geteuid() != 0:
        needs.append("root, to make namespaces and run a kubelet: sudo make e2e")
    path = f"{os.environ['PATH']}:/usr/sbin:/sbin"  # as root would have it
    missing = {name for tool, name in PACKAGE_OF.items() if not shutil.which(tool, path=path)}
    if not _C_HEADER.exists():
        missing.add("libc6-dev")
    if missing:
        names = " ".join(sorted(missing))
        needs.append(f"packages: apt-get install --no-install-recommends {names}")
    if has_cgroup_v2():
        passed_on = (CGROUP_ROOT / "cgroup.subtree_control").read_text().split()
        if absent := [
            name for name in ("cpu", "cpuset", "memory", "pids") if name not in passed_on
        ]:
            enable = " ".join(f"+{name}" for name in absent)
            needs.append(f"cgroup controllers: echo {enable} >{CGROUP_ROOT}/cgroup.subtree_control")
    elif not (CGROUP_ROOT / "memory/memory.limit_in_bytes").exists():
        needs.append(f"cgroup v2, or cgroup v1 with the memory controller, at {CGROUP_ROOT}")
    if not Path("/proc/sys/net/bridge").exists():
        needs.append("bridge filtering, for Services: modprobe br_netfilter")
    return needs


def complaint():
    needs = unmet_needs()
    return "\n- ".join(["The end-to-end tests need:", *needs]) if needs else None


@contextlib.contextmanager
def exclusively(name):
    """Keeps other runs on this machine from what has this name."""
    with Path(f"/run/lock/netsteward-e2e-{name}").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            print(f"Waiting for the test run that holds {lock.name}", file=sys.stderr)
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def output_of(*command, **options):
    """Runs a program to its end. If it fails, the error holds what it said."""
    result = subprocess.run(command, capture_output=True, text=True, **options)
    if result.returncode:
        said = (result.stdout + result.stderr)[-4000:]
        raise RuntimeError(f"{' '.join(map(str, command))} exited {result.returncode}:\n{said}")
    return result.stdout


if __name__ == "__main__":
    sys.exit(complaint())
