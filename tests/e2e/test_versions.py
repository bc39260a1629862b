"""The oldest Kubernetes that each role supports, and the one before it."""

import contextlib
import subprocess

import pytest

from api.versions import OLDEST
from netsteward.demo import binaries
from netsteward.demo.control_plane import ControlPlane
from netsteward.demo.process import netsteward
from netsteward.install.bundle import Install
from netsteward.process.controllers import CONTROLLER_NAMES
from tests.support.cluster import Cluster
from tests.support.helm import HELM_3, HelmFailed, Release
from tests.support.netns import Host
from tests.support.replica import Account, Replica, Role
from tests.support.tools import tool
from tests.support.waiting import eventually

TOO_OLD = "1.29.4"


@contextlib.contextmanager
def cluster_at(server, folder):
    packages = binaries.control_plane(server)
    for each in (packages, [HELM_3]):
        binaries.fetch(*each)  # the namespace has no way out
    with Host() as host, host.entered(), ControlPlane(folder, packages=packages) as plane:
        yield Cluster(plane)


def agent_in(cluster):
    install = Install(with_agent=True)
    cluster.install_crds(install.crds())
    account = Account(cluster, "default")
    cluster.kubectl(
        "create",
        "clusterrolebinding",
        "agent",
        "--clusterrole=cluster-admin",
        f"--user={account.user}",
    )
    return Role(account, "agent", "--node-name=node")


def test_the_demo_passes_on_the_oldest_release():
    command = netsteward("demo", "--check", f"--kubernetes={OLDEST['run']}")
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert all(f"ok      {name}:" in result.stdout for name in CONTROLLER_NAMES)


def test_an_older_release_is_named_by_each_way_in(tmp_path):
    minimum = f"needs Kubernetes {OLDEST['run']} or newer, and this is v1.29"
    with cluster_at(TOO_OLD, tmp_path) as cluster:
        where = f"--kubeconfig={cluster.plane.kubeconfig}"
        assert minimum in tool("manifests", "--from-cluster", where, code=1).stderr
        with pytest.raises(HelmFailed, match=minimum):
            Release(cluster, HELM_3).upgrade({})
        for each in (*Install().home(), *Install().manager()):
            if each["kind"] in ("Namespace", "Deployment"):
                cluster.apply(each)
        assert minimum in tool("status", where, code=1).stdout
        with Replica(cluster, "firewall", crds=False) as manager:
            eventually(lambda: minimum in manager.log)


def test_the_agent_names_its_minimum_on_the_release_before_it(tmp_path):
    with cluster_at(binaries.SERVERS[OLDEST["run"]], tmp_path) as cluster:
        agent = agent_in(cluster).start(wait=False)
        with contextlib.ExitStack() as stack:
            stack.callback(agent.kill)
            eventually(lambda: f"needs Kubernetes {OLDEST['agent']} or newer" in agent.log)


def test_the_agent_installs_and_is_ready_on_its_oldest_release(tmp_path):
    with cluster_at(binaries.SERVERS[OLDEST["agent"]], tmp_path) as cluster:
        Release(cluster, HELM_3).upgrade({"agent": {"enabled": True}})
        with agent_in(cluster) as agent:
            # The server puts the first watch of a new CRD off, until its own cache is filled.
            failures = [line for line in agent.log.splitlines() if "watch failed" in line]
            assert [line for line in failures if "initializing" not in line] == []
