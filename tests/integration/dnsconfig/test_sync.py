"""The controller on a real API server, in this process, where its channel can be watched."""

import asyncio
import contextlib

import pytest

from api.dnsconfig import DnsConfig, InvalidConfig, Server
from api.meta import ConfigMap, ObjectMeta
from controllers.dnsconfig.controller import once
from controllers.dnsconfig.source import Source
from controllers.dnsconfig.sync import Sync
from manager.kube.client import Client
from manager.kube.connection import Connection
from manager.kube.errors import Unreachable
from manager.kube.informers import Informers
from manager.runtime.channel import Channel
from manager.runtime.declaration import Context
from manager.runtime.events import Recorder
from tests.support.config_maps import config_map
from tests.support.proxy import Proxy
from tests.support.waiting import eventually, soon


class Rig:
    def __init__(self, cluster, namespace, proxy, client):
        self.cluster, self.namespace, self.proxy, self.client = cluster, namespace, proxy, client
        self.channel = Channel()
        self.source = Source((namespace, "dns"), (namespace, "saved"), "cluster.local")
        self.sync = Sync(self.source, self.channel)

    def put(self, **data):
        return self.cluster.apply(config_map(self.namespace, "dns", data))["metadata"]

    def delete(self):
        self.cluster.delete("ConfigMap", "dns", self.namespace)

    @contextlib.contextmanager
    def running(self):
        context = Context(self.client, Informers(self.client), Recorder(self.client))
        task = asyncio.create_task(self.sync.run(context))
        try:
            yield self.channel.subscribe()
        finally:
            task.cancel()

    async def has_seen(self, probe):
        await soon(lambda: self.sync.states.latest and probe(self.sync.states.latest))


@pytest.fixture
async def rig(cluster, namespace, tmp_path):
    plane = cluster.plane
    with Proxy(plane) as proxy:
        path = plane.write_kubeconfig(tmp_path / "config", {"token": plane.token}, proxy.server)
        async with Connection(str(path)) as connection:
            yield Rig(cluster, namespace, proxy, Client(connection))


async def test_once_gives_the_current_configuration_or_an_error(rig):
    assert await once(rig.client, rig.source) == DnsConfig()
    version = rig.put(upstreamNameservers='["[::1]:5302"]')["resourceVersion"]
    expected = DnsConfig(version, upstream_nameservers=(Server("::1", 5302),))
    assert await once(rig.client, rig.source) == expected
    rig.put(federations="nonsense")
    with pytest.raises(InvalidConfig, match=r"^federations: "):
        await once(rig.client, rig.source)
    rig.proxy.cut()
    with pytest.raises(Unreachable):
        await once(rig.client, rig.source)


async def test_only_valid_new_content_is_sent_and_a_deleted_map_means_defaults(rig):
    with rig.running() as changes:
        assert await anext(changes) == DnsConfig()
        version = rig.put(federations="a=example.com")["resourceVersion"]
        first = await anext(changes)
        assert first == DnsConfig(version, federations={"a": "example.com"})

        annotated = {"metadata": {"annotations": {"note": "x"}}}
        rig.cluster.patch("ConfigMap", "dns", annotated, rig.namespace)
        rig.put(federations=" A = example.com.\n", unknown="key")
        rig.cluster.create(config_map(rig.namespace, "other", {"hosts": "::1 other"}))
        rig.put(federations="b=example.com", stubDomains='{"global": ["$(cmd)"]}')
        await rig.has_seen(lambda state: state.rejection)
        assert "is invalid: stubDomains: global" in rig.sync.problem()
        rig.put(federations="a=example.com")
        await rig.has_seen(lambda state: not state.rejection)
        assert rig.channel.latest is first

        rig.delete()
        assert await anext(changes) == DnsConfig()


async def test_a_map_deleted_between_the_first_read_and_the_first_watch_means_defaults(rig):
    rig.put(hosts="::1 a")

    def delete_once_published():
        eventually(lambda: rig.channel.latest)
        rig.delete()

    rig.proxy.inject(r"GET .*name%3Ddns&watch=true", times=1, before=delete_once_published)
    with rig.running() as changes:
        assert (await anext(changes)).hosts == {"a": ("::1",)}
        assert await anext(changes) == DnsConfig()


async def test_only_the_saved_copy_stands_in_for_an_unreadable_map(rig):
    rig.sync = Sync(rig.source, rig.channel, first_read_seconds=0)
    rig.put(hosts="::1 a")
    refusal = rig.proxy.inject("GET .*name%3Ddns", status=403)
    with rig.running():
        await soon(lambda: refusal.hits >= 3)
        assert "403" in rig.sync.not_ready()
    saved = rig.source.read(ConfigMap(ObjectMeta(), {"hosts": "::1 saved"}))
    rig.cluster.create(rig.source.to_save(saved, None))
    with rig.running() as changes:
        assert (await anext(changes)).hosts == {"saved": ("::1",)}
        assert rig.sync.not_ready() is None
        assert rig.sync.states.latest is None  # so the leader saves nothing
        await soon(lambda: "403" in rig.sync.problem())
        rig.proxy.heal()
        assert (await anext(changes)).hosts == {"a": ("::1",)}


async def test_stub_domains_that_were_never_valid_are_not_taken_for_none(rig):
    rig.put(stubDomains='{"corp.example": ["192.0.2.53"],}')
    with rig.running() as changes:
        await soon(lambda: "was never valid: stubDomains" in rig.sync.not_ready())
        rig.put(stubDomains='{"corp.example": ["192.0.2.53"]}')
        assert list((await anext(changes)).stub_domains) == ["corp.example"]


async def test_only_an_invalid_map_waits_for_the_saved_copy(rig):
    rig.proxy.inject(r"GET .*name%3Dsaved", status=403)
    rig.put(hosts="nonsense")
    with rig.running() as changes:
        await soon(lambda: rig.proxy.seen(r"GET .*name%3Ddns&watch=true"))
        rig.put(hosts="::1 a")
        assert (await anext(changes)).hosts == {"a": ("::1",)}
