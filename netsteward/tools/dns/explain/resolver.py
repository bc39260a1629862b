"""The client that `explain dns` stands in for: its address, and the search path that it has."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import msgspec

from api.kind import POD
from api.meta import Key, Model
from controllers.dns.pods.index import PODS, Pod, PodIndex, PodSpec
from dataplane.dns.message.names import from_text, to_text
from manager.kube.client import Client
from manager.kube.errors import Forbidden
from manager.kube.listing import snapshot
from manager.kube.watch import Watch
from netsteward.tools.shared.cluster import read_pod


class _Option(Model):
    name: str = ""
    value: str = ""


class _DnsConfig(Model):
    nameservers: tuple[str, ...] = ()
    searches: tuple[str, ...] = ()
    options: tuple[_Option, ...] = ()


class _HostAlias(Model):
    ip: str = ""
    hostnames: tuple[str, ...] = ()


class _Spec(PodSpec):
    host_aliases: tuple[_HostAlias, ...] = ()


class _Pod(Pod):
    spec: _Spec = msgspec.field(default_factory=_Spec)


_LOCALHOST = _HostAlias("127.0.0.1", ("localhost",)), _HostAlias("::1", ("localhost",))


@dataclass(frozen=True)
class Resolver:
    search: Sequence[str] = ()
    ndots: int = 5
    address: str = ""
    asks_others: str = ""
    """Whom it asks, if that is not the cluster's DNS."""
    hosts: Sequence[_HostAlias] = ()

    def in_hosts_file(self, name: str, type_: str) -> list[str]:
        """The addresses that /etc/hosts has for the name, for which no query is then sent."""
        entries = (it for it in self.hosts if name.lower() in it.hostnames)
        return [it.ip for it in entries if type_ == ("AAAA" if ":" in it.ip else "A")]

    def candidates(self, name: str) -> list[str]:
        """The names that glibc tries, in order."""
        searched = []
        for suffix in () if name.endswith(".") else self.search:
            with suppress(ValueError):  # too long to be asked
                searched.append(to_text(from_text(f"{name}.{suffix}")))
        itself = to_text(from_text(name))
        return [itself, *searched] if name.count(".") >= self.ndots else [*searched, itself]


def in_namespace(namespace: str | None, domain: str, ndots: int) -> Resolver:
    """The resolver that kubelet gives a pod there. Without a namespace it has no search path."""
    search = (f"{namespace}.svc.{domain}", f"svc.{domain}", domain)
    return Resolver(search if namespace else (), ndots)


async def as_pod(client: Client, key: Key, domain: str, ndots: int) -> Resolver:
    pod = await read_pod(client, key, _Pod)
    spec, own = pod.spec, msgspec.convert(pod.spec.dns_config or {}, _DnsConfig)
    note, usual = "", Resolver(ndots=1)
    if spec.dns_policy == "None":
        note = f"the pod asks {', '.join(own.nameservers)}, by its dnsConfig"
    elif spec.dns_policy == "Default" or (spec.host_network and spec.dns_policy == "ClusterFirst"):
        needed = "ClusterFirstWithHostNet" if spec.host_network else "ClusterFirst"
        note = (
            f"the pod asks its node's servers, and not the cluster's DNS (dnsPolicy {needed} would)"
        )
    else:
        usual = in_namespace(key[0], domain, ndots)
    given = [int(it.value) for it in own.options if it.name == "ndots" and it.value.isdecimal()]
    return Resolver(
        list(dict.fromkeys((*usual.search, *own.searches))),
        given[-1] if given else usual.ndots,
        pod.status.pod_ips[0].ip if pod.status.pod_ips else "",
        note,
        (*_LOCALHOST, *spec.host_aliases),
    )


async def pods_at(client: Client, address: str, namespace: str | None) -> PodIndex:
    """Reads the pods whose first address this is, or all pods if it is empty.

    Without the right to those of all namespaces, it reads those of one.
    """
    fields = f"{PODS.fields},status.podIP={address}" if address else PODS.fields
    try:
        found = await snapshot(client, Watch(POD, Pod, fields=fields))
    except Forbidden:
        found = await snapshot(client, Watch(POD, Pod, namespace or "", fields=fields))
    return PodIndex(found.all())
