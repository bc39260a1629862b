import asyncio
import contextlib
from typing import Literal

import msgspec
import pytest

from api.kind import CONFIG_MAP
from api.meta import Identity, Model
from manager.kube.informers import Informers
from manager.kube.limits import Limits
from manager.kube.watch import Watch
from tests.support import etcd
from tests.support.waiting import soon

pytestmark = pytest.mark.own_cluster  # it is restored

GAPS_ARE_SHORT = Limits(shortest_restore_seconds=3600)
LISTS = r"GET (?!.*(watch=true|limit=1$))"
WATCHES = r"GET .*watch=true"


class Slim(Model):
    metadata: Identity
    data: dict[str, str] = msgspec.field(default_factory=dict)


def config_map(namespace, name, value="1"):
    metadata = {"name": name, "namespace": namespace}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"v": value}}


@pytest.fixture
def follow(client, namespace):
    """Starts an informer; returns it with the list of its changes as (name, old, new)."""
    with contextlib.ExitStack() as stack:

        async def start(type_=Slim, seconds=30):
            watch = Watch(CONFIG_MAP, type_, namespace)
            informer = stack.enter_context(Informers(client, seconds).use(watch))
            changes = []

            def record(old, new):
                name = (old or new).metadata.name
                changes.append((name, old and old.data["v"], new and new.data["v"]))

            stack.enter_context(informer.subscribed(record))
            await informer.synced.wait()
            return informer, changes

        yield start


@pytest.mark.parametrize("limits", [Limits(page_objects=2)])
async def test_a_paged_list_is_followed_by_a_watch(cluster, namespace, proxy, follow):
    for name in "abcde":
        cluster.create(config_map(namespace, name))
    informer, changes = await follow()
    assert changes == [(name, None, "1") for name in "abcde"]
    assert len(proxy.seen(LISTS)) == 3

    cluster.patch("ConfigMap", "a", {"metadata": {"labels": {"not": "decoded"}}}, namespace)
    cluster.apply(config_map(namespace, "b", "2"))
    cluster.delete("ConfigMap", "c", namespace)
    await soon(lambda: len(changes) >= 7)
    assert changes[5:] == [("b", "1", "2"), ("c", "1", None)]
    assert len(informer.store) == 4
    assert "allowWatchBookmarks=true" in proxy.seen(WATCHES)[0][1]


@pytest.mark.parametrize("limits", [Limits(page_bytes=20_000)])
async def test_pages_are_bounded_in_bytes_where_large_objects_follow_small_ones(
    cluster, namespace, client, follow, monkeypatch
):
    async def list_page(*arguments):
        sizes.append(len(body := await real(*arguments)))
        return body

    sizes, real = [], client.list_page
    monkeypatch.setattr(client, "list_page", list_page)
    values = ["1"] * 10 + ["x" * 9000] * 12 + ["x" * 100_000, "1"]
    for number, value in enumerate(values):
        cluster.create(config_map(namespace, f"m{number:02}", value))
    _, changes = await follow()
    assert [value for _, _, value in changes] == values
    assert sorted(sizes)[-2] <= 40_000  # one object that is larger has a page to itself


@pytest.mark.parametrize("limits", [GAPS_ARE_SHORT])
async def test_a_broken_watch_resumes_without_a_list(cluster, namespace, proxy, follow):
    informer, changes = await follow()
    proxy.cut()
    await soon(lambda: "cannot reach the API server" in (informer.problem or ""))
    cluster.create(config_map(namespace, "a"))
    proxy.heal()
    await soon(lambda: changes == [("a", None, "1")])
    assert len(proxy.seen(LISTS)) == 1
    assert informer.problem is None


# The first is as where a load balancer moves to a restored control plane at once.
@pytest.mark.parametrize(
    ("revision", "limits"),
    [("behind", GAPS_ARE_SHORT), ("caught up", Limits()), ("bumped", Limits())],
)
async def test_a_restore_of_etcd_is_followed(cluster, namespace, proxy, follow, revision):
    for name in ("kept", "edited", "deleted"):
        cluster.create(config_map(namespace, name))
    informer, _ = await follow()
    saved = etcd.snapshot(cluster.plane)
    for _ in range(200):  # more than a starting API server writes
        etcd.put(cluster.plane, "/unrelated", "")
    cluster.apply(config_map(namespace, "edited", "2"))
    cluster.delete("ConfigMap", "deleted", namespace)
    lost = int(cluster.create(config_map(namespace, "lost"))["metadata"]["resourceVersion"])

    def contents():
        return {item.metadata.name: item.data["v"] for item in informer.store.all()}

    await soon(lambda: "lost" in contents())
    proxy.cut()
    reach = lost + 100 if revision == "bumped" else 0
    await asyncio.to_thread(etcd.restore, cluster.plane, saved, reach, revision == "bumped")
    for _ in range(300 if revision == "caught up" else 0):
        etcd.put(cluster.plane, "/unrelated", "")
    cluster.create(config_map(namespace, "new"))
    assert (etcd.revision(cluster.plane) < lost) == (revision == "behind")
    proxy.heal()
    await soon(lambda: contents() == dict.fromkeys(["kept", "edited", "deleted", "new"], "1"))


async def test_a_silent_watch_is_replaced(cluster, namespace, proxy, follow):
    _, changes = await follow(seconds=1)
    cluster.create(config_map(namespace, "a"))
    await soon(lambda: changes)
    proxy.stall_open_watches()
    cluster.create(config_map(namespace, "b"))
    await soon(lambda: changes == [("a", None, "1"), ("b", None, "1")])


@pytest.mark.parametrize("limits", [GAPS_ARE_SHORT])
async def test_an_expired_watch_lists_again_and_finds_what_it_missed(
    cluster, namespace, proxy, follow
):
    for name in ("kept", "edited", "deleted"):
        cluster.create(config_map(namespace, name))
    _, changes = await follow()
    proxy.cut()
    changes.clear()
    cluster.apply(config_map(namespace, "edited", "2"))
    cluster.delete("ConfigMap", "deleted", namespace)
    proxy.heal()
    proxy.inject(WATCHES, status=410, times=1)
    await soon(lambda: changes == [("edited", "1", "2"), ("deleted", "1", None)])
    assert len(proxy.seen(LISTS)) == 2


async def test_our_own_write_is_seen_at_once_and_never_rolled_back(
    cluster, namespace, proxy, client, follow
):
    held = proxy.inject(WATCHES, status=503)
    informer, changes = await follow()
    cluster.create(config_map(namespace, "a", "theirs"))
    await informer.absorb(await client.apply(CONFIG_MAP, config_map(namespace, "a", "ours")))
    assert changes == [("a", None, "ours")]
    held.times = 0
    cluster.create(config_map(namespace, "b"))
    await soon(lambda: len(changes) > 1)
    assert changes == [("a", None, "ours"), ("b", None, "1")]


@pytest.mark.parametrize("first", ["watch", "reply"])
async def test_the_reply_to_a_write_beats_a_watch_that_prunes_the_same_version(
    cluster, namespace, proxy, client, follow, first
):
    held = proxy.inject(WATCHES, status=503)
    informer, changes = await follow()
    reply = await client.apply(CONFIG_MAP, config_map(namespace, "a", "pruned"))
    if first == "watch":
        held.times = 0
        await soon(lambda: changes)
    await informer.absorb(reply.replace(b'"pruned"', b'"whole"'))
    held.times = 0
    cluster.create(config_map(namespace, "b"))
    await soon(lambda: changes[-1][0] == "b")
    assert informer.store.get((namespace, "a")).data == {"v": "whole"}


async def test_a_late_reply_does_not_bring_a_deleted_object_back(
    cluster, namespace, client, follow
):
    informer, changes = await follow()
    reply = await client.apply(CONFIG_MAP, config_map(namespace, "a"))
    cluster.delete("ConfigMap", "a", namespace)
    await soon(lambda: len(changes) == 2)
    await informer.absorb(reply)
    assert len(informer.store) == 0


async def test_only_a_ready_servers_refusal_makes_an_optional_cache_empty(namespace, proxy, client):
    starting = proxy.inject("GET /readyz", status=500)
    proxy.inject("GET .*/configmaps", status=403)
    with Informers(client).use(Watch(CONFIG_MAP, Slim, namespace, optional=True)) as informer:
        await soon(lambda: starting.hits > 1)
        assert not informer.synced.is_set()
        starting.times = 0
        await soon(informer.synced.is_set)


class Picky(Model):
    metadata: Identity
    data: dict[Literal["v"], str]


async def test_an_unreadable_object_keeps_its_last_good_version(cluster, namespace, follow):
    cluster.create(config_map(namespace, "bad") | {"data": {"other": "1"}})
    cluster.create(config_map(namespace, "a"))
    informer, changes = await follow(Picky)
    cluster.patch("ConfigMap", "a", {"data": {"v": "2", "other": "1"}}, namespace)
    cluster.create(config_map(namespace, "b"))
    await soon(lambda: changes == [("a", None, "1"), ("b", None, "1")])
    assert informer.store.get((namespace, "a")).data == {"v": "1"}


async def test_equal_watches_share_an_informer_that_ends_with_its_last_user(client, namespace):
    def watching():
        return [task for task in asyncio.all_tasks() if task.get_name().startswith("watch ")]

    informers = Informers(client)
    with informers.use(Watch(CONFIG_MAP, Slim, namespace)) as first:
        with informers.use(Watch(CONFIG_MAP, Slim, namespace)) as second:
            assert first is second
        await first.synced.wait()
        (task,) = watching()
    await soon(task.done)
