"""Runs the guide to rules by name on the real node, against a mirror that keeps moving."""

import contextlib
import itertools
import json
import socket
import threading

import pytest
import yaml

from tests.e2e.harness.lookups import resolver_of
from tests.e2e.harness.sandbox import POD_RANGE
from tests.support.install import documented, run_shell
from tests.support.netns import Host
from tests.support.waiting import eventually_equal

GUIDE = "guides/outbound-by-name.md"
MIRROR, REPORTS, OTHER = (f"{each}.example.com" for each in ("mirror", "reports", "other"))
FIXED = {REPORTS: "198.19.0.1", OTHER: "198.19.0.2"}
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


def _serve(server):
    """Tells each client the address that it came to."""
    with contextlib.suppress(OSError):
        while True:
            with server.accept()[0] as connection:
                connection.sendall(connection.getsockname()[0].encode())


@pytest.fixture
def outside(node):
    """A host behind the node, which answers on every address that the node's resolver gives."""
    moving = (f"198.18.{number // 250}.{number % 250 + 1}" for number in itertools.count())
    with contextlib.ExitStack() as stack:
        host = stack.enter_context(Host())
        with node.network():
            here = stack.enter_context(Host(new=False))
        here.link("out0", host, "eth0")
        stack.callback(here.ip, "link delete out0")
        here.ip("address add 192.0.2.1/30 dev out0", "route add 198.18.0.0/15 via 192.0.2.2")
        host.ip(
            "address add 192.0.2.2/30 dev eth0",
            "route add local 198.18.0.0/15 dev lo",
            f"route add {POD_RANGE} via 192.0.2.1",
        )
        for port in 443, 8443:
            with host.entered():
                server = stack.enter_context(socket.create_server(("", port)))
            stack.callback(server.shutdown, socket.SHUT_RDWR)
            threading.Thread(target=_serve, args=[server]).start()
        stack.enter_context(resolver_of(node, lambda name: FIXED.get(name) or next(moving), ttl=0))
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
