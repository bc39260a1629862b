"""Real Helm, in both major versions that are in use."""

import atexit
import contextlib
import functools
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from netsteward.demo import binaries
from netsteward.install import DEFAULT_NAMESPACE
from tests.support.install import CONFIG, by_identity, follow, make

CHART = CONFIG / "chart"
HELM_3, HELM_4 = "kubernetes-helm==3.19.0", "kubernetes-helm==4.2.0"


class HelmFailed(Exception):
    pass


@functools.cache
def packaged():
    """The chart as a release has it, packaged once for each test process."""
    folder = tempfile.mkdtemp(prefix="netsteward-chart-")
    atexit.register(shutil.rmtree, folder)
    make("chart", f"DIST={folder}", f"HELM={binaries.fetch(HELM_3) / 'helm'}")
    [chart] = Path(folder).iterdir()
    return chart


def template(values, namespace=DEFAULT_NAMESPACE, package=HELM_3, options=(), chart=CHART):
    """The chart's objects. Helm gets no cluster and, where we may make a namespace, no network."""
    offline = ["unshare", "--net"] if os.geteuid() == 0 else []
    command = [
        *offline,
        binaries.fetch(package) / "helm",
        "template",
        "netsteward",
        chart,
        *options,
    ]
    return by_identity(_run([*command, f"--namespace={namespace}", "--values=-"], values))


class Release:
    """The release `netsteward` in a cluster whose network is a namespace of the tests."""

    def __init__(self, cluster, package):
        self._cluster = cluster
        self.folder = binaries.fetch(package)

    def helm(self, *arguments, values=None, namespace=DEFAULT_NAMESPACE):
        place = [f"--kubeconfig={self._cluster.plane.kubeconfig}", "-n", namespace]
        with getattr(self._cluster, "network", contextlib.nullcontext)():
            return _run([self.folder / "helm", *arguments, *place], values)

    def upgrade(self, values, *options, chart=None):
        chart = chart or packaged()
        install = ["--install", "--create-namespace", "--values=-"]
        return self.helm("upgrade", "netsteward", chart, *install, *options, values=values)

    def adopt(self, values):
        """Moves a kubectl install to Helm 3, as the manual says."""
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "config").symlink_to(CONFIG)
            Path(folder, "values.yaml").write_text(json.dumps(values))
            follow(self._cluster, "Moving to Helm", programs=[self.folder], folder=folder)


def _run(command, values):
    with tempfile.TemporaryDirectory() as home:
        env = {"HOME": home, "PATH": os.defpath}
        done = subprocess.run(
            command, input=json.dumps(values), env=env, capture_output=True, text=True
        )
    if done.returncode:
        raise HelmFailed(done.stderr)
    return done.stdout
