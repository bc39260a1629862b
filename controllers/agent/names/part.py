"""Decides whose lookups the table hands to the agent, and which resolvers it trusts."""

from collections.abc import Collection, Iterable, Sequence
from ipaddress import ip_network

import msgspec

from api.kind import ENDPOINT_SLICE, SERVICE, SERVICE_NAME_LABEL
from api.meta import Identity, Model
from controllers.agent.names.learner import Learner
from controllers.agent.resolver import RESOLV_CONF, name_servers
from controllers.agent.settings import AgentSettings
from controllers.agent.slices import ServerSlice, endpoints
from controllers.agent.watches import Watches
from dataplane.nft import local_dns
from dataplane.nft.compile import lookups
from dataplane.nft.compile.conditions import NameList
from dataplane.nft.netlink import queue
from dataplane.nft.netlink.objects import Object
from manager.kube.watch import T, Watch

_NO_QUEUE = (
    "this kernel cannot hold DNS replies: it needs the modules nfnetlink_queue and nfnetlink_log, "
    "and nft_queue or else nft_compat and xt_NFQUEUE"
)
_RESOLVED_STUBS = "127.0.0.53", "127.0.0.54"
"""systemd-resolved listens here. A pod's resolv.conf names the servers behind it instead."""


class _Port(Model):
    port: int = 0


class _Spec(Model):
    ports: tuple[_Port, ...] = ()
    cluster_ips: tuple[str, ...] = msgspec.field(default=(), name="clusterIPs")

    @property
    def is_resolver(self) -> bool:
        return _Port(lookups.DNS_PORT) in self.ports and "None" not in self.cluster_ips


class _Service(Model):
    metadata: Identity
    spec: _Spec

    @property
    def slices(self) -> Watch[ServerSlice]:
        labels = f"{SERVICE_NAME_LABEL}={self.metadata.name}"
        return Watch(ENDPOINT_SLICE, ServerSlice, self.metadata.namespace, labels=labels)


class DnsPart:
    """Makes the part of the table that hands lookups to the learner."""

    def __init__(self, settings: AgentSettings, watches: Watches, learner: Learner) -> None:
        self._named = list(filter(None, settings.trusted_resolvers))
        self._trusts_usual = None in settings.trusted_resolvers
        single = (it.network_address for it in self._named if it.num_addresses == 1)
        self._services = [Watch(SERVICE, _Service, fields=f"spec.clusterIP={it}") for it in single]
        if self._trusts_usual:
            self._services += (
                Watch(SERVICE, _Service, "kube-system"),
                Watch(SERVICE, _Service, settings.manager_namespace, "netsteward-dns"),
            )
        self._watches = watches
        self._learner = learner

    def objects(
        self, lists: Collection[NameList], pods: Sequence[lookups.Pod]
    ) -> list[Object] | str:
        """The part of the table, or why it cannot be made."""
        if (hold := queue.hold(lookups.QUEUE, bypass=True)) is None:
            return _NO_QUEUE
        if isinstance(found := self._read(self._services), str):
            return found
        services = [it for it in found if it.spec.is_resolver]
        if isinstance(slices := self._read(it.slices for it in services), str):
            return slices
        trusted = list(self._named)
        if self._trusts_usual:
            cluster = (it for service in services for it in service.spec.cluster_ips)
            node = (each.address for each in name_servers(RESOLV_CONF))
            trusted += map(ip_network, (*cluster, *node, *_RESOLVED_STUBS, *local_dns.addresses()))
        # Those that are not ready count too, so the table has one before kube-proxy uses it.
        return lookups.part(hold, trusted, lists, pods, list(endpoints(slices)))

    def problem(self) -> str | None:
        """Why the replies that the part hands over are not read."""
        return self._learner.problem

    def _read(self, watches: Iterable[Watch[T]]) -> list[T] | str:
        objects: list[T] = []
        for watch, found in [(each, self._watches.read(each)) for each in watches]:
            if isinstance(found, str):
                return f"cannot list {watch}, to find the cluster's DNS: {found}"
            objects += found.all()
        return objects
