"""Pinned programs from conda-forge, fetched once per user."""

import fcntl
import hashlib
import os
import platform
import shutil
import signal
import subprocess
import sys
from pathlib import Path

SERVERS = {"1.30": "1.30.3", "1.31": "1.31.4", "1.34": "1.34.3"}
"""By minor release: the oldest that each role supports, and the newest."""


def control_plane(server: str) -> tuple[str, ...]:
    return "etcd==3.4.16", f"kubernetes-server=={server}", "kubernetes-client==1.34.3"


CONTROL_PLANE = control_plane(SERVERS["1.34"])


class Unavailable(Exception):
    """The programs cannot be had here."""


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "netsteward"


def fetch(*packages: str) -> Path:
    """The folder that holds the programs of these pinned packages."""
    cache = cache_folder()
    name = hashlib.sha256(" ".join((platform.machine(), *packages)).encode()).hexdigest()[:12]
    prefix = cache / name
    complete = prefix / ".complete"
    if not complete.exists():
        cache.mkdir(parents=True, exist_ok=True)
        with (cache / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not complete.exists():
                print(f"Fetching {', '.join(packages)} into {prefix}", file=sys.stderr)
                shutil.rmtree(prefix, ignore_errors=True)  # what an interrupted fetch left
                _install_in_subprocess(packages, prefix, cache / "packages")
                complete.touch()
    return prefix / "bin"


def _install_in_subprocess(packages: tuple[str, ...], prefix: Path, downloads: Path) -> None:
    """Installs in a process of its own, which ends without shutting its interpreter down.

    py-rattler's threads outlive its calls, and can crash an interpreter that exits soon after.
    """
    command = [sys.executable, "-P", "-m", __name__, str(prefix), str(downloads), *packages]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    if done.returncode:
        problem = done.stdout.strip() or f"the fetch ended with code {done.returncode}"
        raise Unavailable(
            f"{problem}. Use a cluster that you have: netsteward run --kubeconfig FILE"
        )


async def _install(packages: list[str], prefix: Path, downloads: Path) -> str:
    """Installs the packages, and returns what went wrong, if anything did."""
    try:
        import rattler
    except ImportError:
        return "py-rattler, which fetches them, is not installed"
    try:
        records = await rattler.solve(
            ["conda-forge"], packages, virtual_packages=rattler.VirtualPackage.detect()
        )
        await rattler.install(records, prefix, downloads, show_progress=sys.stderr.isatty())
    except Exception as error:  # rattler's errors share no base class
        if type(error).__name__ == "SolverError":
            here = f"{platform.system()} on {platform.machine()}"
            return f"conda-forge has no {', '.join(packages)} for {here}"
        return f"cannot fetch from conda-forge: {' '.join(str(error).split())}"
    return ""


if __name__ == "__main__":
    import asyncio  # here, for `--help` imports this module

    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C reaches the parent too, which reports it
    failure = asyncio.run(_install(sys.argv[3:], Path(sys.argv[1]), Path(sys.argv[2])))
    print(failure, flush=True)
    os._exit(bool(failure))
