"""Decides whose lookups the table hands to the agent, and which resolvers it trusts."""

from collections.abc import Collection, Sequence
from ipaddress import ip_network

import msgspec

from api.kind import SERVICE
from api.meta import Identity, Model
from controllers.agent.names.learner import Learner
from controllers.agent.resolver import RESOLV_CONF, name_servers
from controllers.agent.settings import AgentSettings
from controllers.agent.watch import OWN_DNS_SERVICE
from controllers.agent.watches import Watches
from dataplane.nft import local_dns
from dataplane.nft.compile import lookups
from dataplane.nft.compile.conditions import NameList
from dataplane.nft.model.rules import Network
from dataplane.nft.netlink import queue
from dataplane.nft.netlink.objects import Object
from manager.kube.watch import Watch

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


class _Service(Model):
    metadata: Identity
    spec: _Spec


class DnsPart:
    """Makes the part of the table that hands lookups to the learner."""

    def __init__(self, settings: AgentSettings, watches: Watches, learner: Learner) -> None:
        self._trusted = settings.trusted_resolvers  # in which None stands for the usual ones
        self._services = (
            Watch(SERVICE, _Service, "kube-system"),
            Watch(SERVICE, _Service, settings.manager_namespace, OWN_DNS_SERVICE),
        )
        self._watches = watches
        self._learner = learner

    def objects(
        self, lists: Collection[NameList], pods: Sequence[lookups.Pod]
    ) -> list[Object] | str:
        """The part of the table, or why it cannot be made."""
        if (hold := queue.hold(lookups.QUEUE, bypass=True)) is None:
            return _NO_QUEUE
        if isinstance(usual := self._usual_resolvers() if None in self._trusted else (), str):
            return usual
        return lookups.part(hold, [*usual, *filter(None, self._trusted)], lists, pods)

    def problem(self) -> str | None:
        """Why the replies that the part hands over are not read."""
        return self._learner.problem

    def _usual_resolvers(self) -> Sequence[Network] | str:
        specs: list[_Spec] = []
        for watch, found in [(each, self._watches.read(each)) for each in self._services]:
            if isinstance(found, str):
                return f"cannot list {watch}, to find the cluster's DNS: {found}"
            specs += (it.spec for it in found.all() if _Port(lookups.DNS_PORT) in it.spec.ports)
        cluster = (it for spec in specs for it in spec.cluster_ips if it != "None")
        node = (each.address for each in name_servers(RESOLV_CONF))
        return [
            ip_network(it) for it in (*cluster, *node, *_RESOLVED_STUBS, *local_dns.addresses())
        ]
