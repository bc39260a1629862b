"""Only what a replica has confirmed is said to be in force."""

import asyncio
import contextlib
import json
import signal

from manager.kube.client import Client
from manager.kube.connection import Connection
from manager.replicas.heartbeat import Confirmations, Heartbeat
from manager.replicas.registry import ReplicaRegistry
from manager.runtime.declaration import Context
from tests.support.config_maps import config_map
from tests.support.replica import Replica
from tests.support.tools import report, tool
from tests.support.waiting import eventually, soon


def entries(cluster, namespace, name="netsteward-replicas"):
    lease = cluster.get("Lease", name, namespace) or {"metadata": {}}
    return {key: json.loads(it) for key, it in lease["metadata"].get("annotations", {}).items()}


def test_status_and_the_metric_show_what_each_replica_has(cluster, namespace):
    ours = cluster.new_namespace("manager")
    flags = f"--dns-config-map={namespace}/dns", "--no-leader-elect"
    where = f"--kubeconfig={cluster.plane.kubeconfig}", f"--manager-namespace={ours}"
    status = "status", *where, "--controllers=dns,dnsconfig", *flags

    def put(hosts):
        written = cluster.apply(config_map(namespace, "dns", {"hosts": hosts}))
        return written["metadata"]["resourceVersion"]

    def held(found):
        return sorted(each["dnsConfig"] for each in found["replicas"])

    first = put("192.0.2.1 a")
    a, b = (Replica(cluster, "dns,dnsconfig", *flags, namespace=ours) for _ in "ab")
    with a, b:
        eventually(lambda: len(entries(cluster, ours)) == 2)
        assert held(report(*status)) == [f"version {first}"] * 2
        comment = put("192.0.2.1 a  # changes no answer")
        assert f"version {comment} is in force" in tool(*status).stdout

        b.process.child.send_signal(signal.SIGSTOP)
        second = put("192.0.2.2 a")
        found = report(*status, code=1)
        assert held(found) == sorted([f"version {comment}", f"version {second}"])
        assert "1 of 2 replicas have confirmed it" in found["dnsConfig"]["message"]
        assert a.metric("netsteward_dnsconfig_in_force", version=second) == 1
        assert a.metric("netsteward_dnsconfig_in_force") == 1
        b.kill()
        assert a.terminate() == 0

    ((key, left),) = entries(cluster, ours).items()
    long_ago = json.dumps(left | {"renewed": "2020-01-01T00:00:00Z", "period": 0.1})
    cluster.patch(
        "Lease", "netsteward-replicas", {"metadata": {"annotations": {key: long_ago}}}, ours
    )
    put("192.0.2.3 a")
    found = report(*status, code=1)
    assert (found["dnsConfig"]["version"], found["replicas"]) == ("", [])
    assert "is in force" not in tool(*status, code=1).stdout


def test_a_replica_without_the_right_serves_and_names_the_right(cluster):
    replica = Replica(cluster, "dns")
    cluster.delete("RoleBinding", f"{replica.account.name}-dns", replica.namespace)
    with replica:
        eventually(lambda: "grant patch on leases" in replica.http("/readyz?verbose").text)
        assert replica.is_ready()


async def test_the_living_remove_the_dead_and_restore_a_deleted_lease(cluster, namespace):
    def periods():
        return sorted(each["period"] for each in entries(cluster, namespace, "roll").values())

    async with Connection(str(cluster.plane.kubeconfig)) as connection:
        context, roll = (
            Context(Client(connection), None, None),
            ReplicaRegistry((namespace, "roll")),
        )
        quick, slow = (
            asyncio.create_task(Heartbeat(roll, Confirmations(), None, it).run(context))
            for it in (0.05, 600)
        )
        await soon(lambda: periods() == [0.05, 600])
        (template, _) = entries(cluster, namespace, "roll").values()
        dead = {"replica.netsteward.dev/dead": json.dumps(template | {"period": 0.2})}
        cluster.patch("Lease", "roll", {"metadata": {"annotations": dead}}, namespace)
        await soon(lambda: periods() == [0.05, 600])
        cluster.delete("Lease", "roll", namespace)
        await soon(lambda: periods() == [0.05, 600])
        for task in (quick, slow):
            task.cancel()
            with contextlib.suppress(asyncio.CancelledError):
                await task
    assert periods() == []
