"""Private mount, network, PID and cgroup namespaces. When their init ends, all in them ends."""

import contextlib
import os
from pathlib import Path

from netsteward.demo.process import Process
from tests.e2e.harness.machine import CGROUP_ROOT, exclusively, has_cgroup_v2
from tests.support.netns import entered
from tests.support.waiting import eventually

_NAMESPACES = ("--mount", "--net", "--pid", "--uts", "--ipc", "--cgroup")
_JOIN_CGROUPS = 'for group in $CGROUPS; do echo $$ >"$group/cgroup.procs"; done; exec "$@"'


class Sandbox:
    """A host with the name of its folder."""

    def __init__(self, folder):
        self.folder = folder
        self._cgroups = list(_cgroups(f"netsteward-e2e-{folder.name}"))

    def __enter__(self):
        with contextlib.ExitStack() as stack:
            stack.enter_context(exclusively(self.folder.name))  # its cgroups have that name
            for group in self._cgroups:
                _make_cgroup(group)
                stack.callback(_remove_cgroup, group)
            unshare = ["unshare", *_NAMESPACES, "--kill-child", "--mount-proc"]
            script = ["sh", Path(__file__).with_name("isolate.sh")]
            outer = self._spawn("init", *unshare, *script, self.folder)
            stack.callback(outer.stop)
            outer.wait_until((self.folder / "isolated").exists)
            if has_cgroup_v2():
                self._cgroups = [_vacate(group) for group in self._cgroups]
            pid = outer.child.pid
            self._init = int(Path(f"/proc/{pid}/task/{pid}/children").read_text())
            self._close = stack.pop_all().close
        return self

    def __exit__(self, *_):
        self._close()

    def command(self, *command):
        """The command line that runs a program inside."""
        return ["nsenter", f"--target={self._init}", *_NAMESPACES, *command]

    def start(self, name, *command):
        """Starts a daemon inside, with its output in `name`.log."""
        return self._spawn(name, *self.command(*command))

    @contextlib.contextmanager
    def network(self):
        """Sockets and processes that this thread makes meanwhile are on the node's network."""
        with Path(f"/proc/{self._init}/ns/net").open() as namespace, entered(namespace):
            yield

    def _spawn(self, name, *command):
        env = {"CGROUPS": " ".join(map(str, self._cgroups))}
        log = self.folder / f"{name}.log"
        return Process(["sh", "-ec", _JOIN_CGROUPS, name, *command], log, env)


def _cgroups(name):
    """Below ours, so that our limits hold for the node too. Version 2 forbids that."""
    if has_cgroup_v2():
        yield CGROUP_ROOT / name
        return
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        root = CGROUP_ROOT / (controllers.removeprefix("name=") or "unified")
        if root.exists():
            yield root / path.lstrip("/") / name


def _make_cgroup(group):
    _remove_cgroup(group)  # what a killed run left
    group.mkdir()
    for name in ("cpuset.cpus", "cpuset.mems"):
        if (group / name).exists() and not has_cgroup_v2():  # version 2 inherits them
            (group / name).write_text((group.parent / name).read_text())


def _vacate(group):
    """Moves a version 2 group's processes to a child: only an empty one passes controllers on."""
    child = group / "daemons"
    child.mkdir()
    for pid in (group / "cgroup.procs").read_text().split():
        (child / "cgroup.procs").write_text(pid)
    controllers = (group / "cgroup.controllers").read_text().split()
    (group / "cgroup.subtree_control").write_text(" ".join(f"+{name}" for name in controllers))
    return child


def _remove_cgroup(group):
    def removed():
        with contextlib.suppress(OSError):  # busy until its last process has ended
            for folder, _, _ in os.walk(group, topdown=False):
                Path(folder).rmdir()
        return not group.exists()

    eventually(removed)
