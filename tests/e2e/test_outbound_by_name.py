"""Runs the guide to rules by name on the real node, against a mirror that keeps moving."""

import json

import pytest
import yaml

from tests.e2e.harness.outside import FIXED, MIRROR, OTHER, REPORTS, sites
from tests.support.install import documented, run_shell
from tests.support.waiting import eventually_equal

GUIDE = "guides/outbound-by-name.md"
_CLIENT = """
import concurrent.futures, socket
def reach(target):
    try:
        with socket.create_connection(target, timeout=3) as connection:
            return connection.recv(64).decode()
    except TimeoutError:
        return "dropped"
print(*concurrent.futures.ThreadPoolExecutor(8).map(reach, {targets}))
"""


@pytest.fixture
def outside(node):
    with sites(node):
        yield


def test_the_guide_leaves_each_workload_its_own_names_and_nothing_else(
    node, agents, outside, tmp_path
):
    def follow(heading, block=0):
        commands = documented(heading, "sh", GUIDE)[block].replace('"1m"', '"1s"')
        return run_shell(node, commands.replace("30m", "2m"), folder=tmp_path)

    def reach(pod, *targets, namespace="ci"):
        return node.python(pod, namespace, _CLIENT.format(targets=targets)).split()

    def explain(pod, host, port):
        command = f"netsteward explain packet --pod ci/{pod} --to {host} --port {port} -o json"
        return json.loads(run_shell(node, command))["verdict"]

    free = node.new_namespace()
    node.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "ci"}})
    try:
        node.start_pod("builder", "ci", labels={"app": "builder"})
        node.start_pod("nightly", "ci", labels={"app": "reporter", "job-name": "nightly-1"})
        node.start_pod("free", free)
        node.wait_for_rollout("daemonset/netsteward-agent", "netsteward-agent")

        follow("Audit the namespace")
        assert "dropped" not in reach("builder", *[(MIRROR, 443)] * 12)
        assert reach("nightly", (REPORTS, 443)) == [FIXED[REPORTS]]
        node.delete("Pod", "nightly", "ci")
        node.wait_gone("Pod", "nightly", "ci")

        assert f"ci/builder to {MIRROR} (198.18." in follow("Learn the names")
        [suggested] = yaml.safe_load_all((tmp_path / "ci.yaml").read_text())
        names = {it["name"]: it.get("destinationNames") for it in suggested["spec"]["clusterRules"]}
        assert names == {"builder-https": [MIRROR], "reporter-https": [REPORTS], "rest": None}
        assert f"to {MIRROR} for pods app=builder in namespace ci" in follow("Learn the names", 1)
        follow("Enforce it in steps")

        reached = [it for _ in range(6) for it in reach("builder", (MIRROR, 443))]
        assert "dropped" not in reached
        assert len(set(reached)) == len(reached)
        assert "rule builder-https" in follow("Find out why a connection fails")

        # The job's next pod has another name, and looks up and connects at once.
        script = _CLIENT.format(targets=[(REPORTS, 443), (MIRROR, 443)]) + "signal.pause()"
        node.start_pod("next", "ci", script, labels={"app": "reporter", "job-name": "nightly-2"})
        logs = "logs", "next", "--namespace=ci"
        eventually_equal(lambda: node.kubectl(*logs).split(), [FIXED[REPORTS], "dropped"])

        targets = (MIRROR, 443), (MIRROR, 8443), (REPORTS, 443), (OTHER, 443), (FIXED[OTHER], 443)
        for pod, allowed in ("builder", targets[0]), ("next", targets[2]):
            real = ["Deny" if each == "dropped" else "Allow" for each in reach(pod, *targets)]
            assert real == ["Allow" if each == allowed else "Deny" for each in targets]
            assert [explain(pod, *each) for each in targets] == real
        assert reach("next", (reached[-1], 443)) == ["dropped"]
        assert "dropped" not in reach("free", *targets, namespace=free)
    finally:
        for namespace in "ci", free:
            node.delete("Namespace", namespace)
