import json
import sys

import pytest

from api.kind import CONFIG_MAP, NODE
from manager.kube.client import Client
from manager.kube.connection import Connection
from manager.kube.errors import Forbidden, NotLeader, Throttled, Unreachable
from manager.kube.fence import Fence
from manager.kube.limits import Limits
from manager.kube.watch import NODES
from manager.runtime.declaration import Right
from netsteward.install.rbac import grant
from tests.support.replica import Account
from tests.support.waiting import eventually

READ_NODES = [Right(NODE, ("list",))]


def config_map(namespace, text=""):
    metadata = {"name": "a", "namespace": namespace}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"v": text}}


async def test_any_text_survives_an_apply(cluster, namespace, client):
    text = "🙂 \x00\x1b\x7f\x85\u2028\ufeff\uffff \\u0041 \"': #{x}\r\n\t/"
    await client.apply(CONFIG_MAP, config_map(namespace, text))
    assert cluster.get("ConfigMap", "a", namespace)["data"]["v"] == text


async def test_retry_after_is_obeyed_a_bounded_number_of_times(namespace, proxy, client):
    proxy.inject("PATCH", status=429, headers={"Retry-After": "2"}, times=1)
    await client.apply(CONFIG_MAP, config_map(namespace))
    (refused_at, _), (retried_at, _) = proxy.seen("PATCH")
    assert retried_at - refused_at >= 1.99

    proxy.inject("PATCH", status=429, headers={"Retry-After": "soon"})
    with pytest.raises(Throttled):
        await client.apply(CONFIG_MAP, config_map(namespace))


async def test_a_request_that_hangs_meets_a_deadline(proxy, client):
    proxy.inject("GET", hang=True)
    with pytest.raises(Unreachable, match="no answer in time"):
        await Client(client.connection, timeout=0.2).list_page(NODES, "", 1)


async def test_a_closed_fence_stops_writes_and_not_reads(namespace, proxy, client):
    fence = Fence()
    fenced = Client(client.connection, fence)
    await fenced.apply(CONFIG_MAP, config_map(namespace, "before"))
    fence.close()
    with pytest.raises(NotLeader):
        await fenced.apply(CONFIG_MAP, config_map(namespace, "after"))
    assert b"before" in await fenced.get(CONFIG_MAP, (namespace, "a"))
    assert len(proxy.seen("PATCH")) == 1


async def test_a_missing_right_is_named(cluster, namespace):
    async with Connection(str(Account(cluster, namespace).kubeconfig())) as connection:
        with pytest.raises(Forbidden, match=f"grant get on configmaps in namespace {namespace}"):
            await Client(connection).get(CONFIG_MAP, (namespace, "a"))


def from_file(path):
    return {"tokenFile": str(path)}


def from_plugin(path):
    version = "client.authentication.k8s.io/v1"
    reply = json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": {"token": "%s"}})
    script = f"print({reply!r} % open({str(path)!r}).read().strip())"
    return {"exec": {"apiVersion": version, "command": sys.executable, "args": ["-c", script]}}


@pytest.mark.parametrize("credentials", [from_file, from_plugin])
async def test_a_replaced_token_is_picked_up_when_the_old_one_is_revoked(
    cluster, namespace, tmp_path, credentials
):
    old, new = Account(cluster, namespace), Account(cluster, namespace)
    for account in (old, new):
        account.grant(grant(account.name, READ_NODES, account.name, namespace))
    token, token_file = old.token(), tmp_path / "token"
    token_file.write_text(token + "\n")

    def answer_to_old_token():
        headers = {"Authorization": f"Bearer {token}"}
        return cluster.http.get(f"{cluster.plane.server}/api/v1/nodes", headers=headers).status_code

    async with Connection(
        str(old.kubeconfig(user=credentials(token_file))), limits=Limits(reload_seconds=0)
    ) as connection:
        token_file.write_text(new.token() + "\n")
        cluster.delete("ServiceAccount", old.name, namespace)
        eventually(lambda: answer_to_old_token() == 401, interval=0.5)
        await Client(connection).list_page(NODES, "", 1)
    eventually(lambda: cluster.audit(new.user))
