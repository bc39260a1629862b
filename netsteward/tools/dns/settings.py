"""The flags of the DNS tools."""

import contextlib

import click

from api.meta import Key
from dataplane.address import Address
from manager.flag_types import ADDRESS, DURATION, NAMESPACE, NAMESPACED_NAME, Parsed
from manager.flags import argument, flag, switch
from netsteward.tools.shared.settings import ManagerSearchSettings, OutputSettings, parse_ip

_OF_THE_ZONE = (
    "cluster_domain",
    "cluster_domain_aliases",
    "dns_cluster_fallthrough",
    "dns_config_map",
    "dns_endpoint_pod_names",
    "dns_ignore_empty_services",
    "dns_load_balancer_domains",
    "dns_load_balancer_fallthrough",
    "dns_load_balancer_headless",
    "dns_multicluster",
    "dns_node_names",
    "dns_pods",
    "dns_reverse_cidrs",
)
"""The flags of `run` that decide which names exist."""
_RCODES = {"NOERROR": 0, "FORMERR": 1, "SERVFAIL": 2, "NXDOMAIN": 3, "NOTIMP": 4, "REFUSED": 5}


class ReplicaSettings(OutputSettings, ManagerSearchSettings):
    replica: tuple[Address, ...] = flag(
        "A replica's debug address. Without any, its pods are reached by port-forward.",
        type=ADDRESS,
        metavar="HOST:PORT",
        multiple=True,
    )


def _name(text: str) -> str:
    from dataplane.dns.message.names import from_text

    with contextlib.suppress(ValueError):
        return f"{parse_ip(text).reverse_pointer}."
    if not (name := text.strip()):
        raise ValueError("it is empty")
    from_text(name)  # for the cause, if it is no name
    return name


def _type(text: str) -> str:
    from dataplane.dns.message.records import type_code, type_name

    return type_name(type_code(text))


class ExplainDnsSettings(ReplicaSettings):
    name: str = argument(Parsed("name", _name))
    type: str | None = argument(Parsed("type", _type), required=False)
    namespace: str | None = flag(
        "Look NAME up as a pod of this namespace would, through its search path.",
        type=NAMESPACE,
        names=["-n", "--namespace"],
    )
    ndots: int = flag(
        "That pod tries a name with this many dots as it is, before the search path.",
        5,
        click.IntRange(0, 15),
    )
    pod: Key | None = flag(
        "Look NAME up as this pod would: from its address, through its search path.",
        type=NAMESPACED_NAME,
    )
    live: bool = switch("Also let each replica resolve it, upstreams included, by port-forward.")

    of_roles = *_OF_THE_ZONE, "dns_ttl", "dns_upstreams", "dns_autopath"

    @property
    def own_namespace(self) -> str | None:
        return self.pod[0] if self.pod else self.namespace

    def check(self) -> None:
        if self.pod and self.namespace:
            raise ValueError("give --pod or --namespace, not both")
        if self.replica and not self.live:
            raise ValueError("--replica needs --live")


class TopSettings(ReplicaSettings):
    by: str = flag(
        "What a row stands for. JSON has all three.",
        "pod",
        click.Choice(["pod", "namespace", "name"]),
    )
    limit: int = flag("The rows of the final table.", 20, click.IntRange(1))
    duration: float = flag(
        "When to end. 0 means at Ctrl-C on a terminal, and after 10s elsewhere.", "0", DURATION
    )


def _domain(text: str) -> str:
    from dataplane.dns.message.names import from_text

    domain = text.strip().removeprefix("*.")
    from_text(domain)  # for the cause, if it is no name
    return domain


class TapSettings(ReplicaSettings):
    pod: Key | None = flag("Only this pod's.", type=NAMESPACED_NAME)
    namespace: str | None = flag(
        "Only those of its pods.", type=NAMESPACE, names=["-n", "--namespace"]
    )
    name: str = flag("Only for this name and the names below it.", ".", Parsed("domain", _domain))
    rcodes: tuple[int, ...] = flag(
        "Only those with this result. Repeatable.",
        type=click.Choice(list(_RCODES), case_sensitive=False),
        multiple=True,
        callback=lambda _, __, names: tuple(_RCODES[name] for name in names),
        names=["--rcode", "--code"],
    )
    duration: float = flag("When to end. 0 means at Ctrl-C.", "0", DURATION)

    def check(self) -> None:
        if self.pod and self.namespace:
            raise ValueError("--pod names its namespace: leave --namespace out")


def _server(text: str) -> Address:
    from api.dnsconfig import parse_server

    server = parse_server(text, names=False)
    return server.host, server.port


class CompareSettings(OutputSettings, ManagerSearchSettings):
    servers: tuple[Address, ...] = flag(
        "A server to ask. Give it twice.",
        type=Parsed("ip[:port]", _server),
        multiple=True,
        required=True,
        names=["--server"],
    )
    timeout: float = flag("How long to wait for each DNS reply.", "2s", DURATION)
    corefiles: tuple[str, ...] = flag(
        "Also ask names that this Corefile decides. Takes each file of `dns import`.",
        type=click.Path(readable=False),
        multiple=True,
        names=["--corefile"],
    )
    names: tuple[str, ...] = flag(
        "Also ask the names in this file: one on each line, with its types or none.",
        type=click.Path(readable=False),
        multiple=True,
    )
    ignore_known: bool = switch("Leave out the differences from CoreDNS that are on purpose.")

    of_roles = _OF_THE_ZONE

    def check(self) -> None:
        if len(self.servers) != 2 or len(set(self.servers)) != 2:
            raise ValueError("give --server twice, for two different servers")


class ImportSettings(OutputSettings):
    corefile: tuple[str, ...] = argument(
        click.Path(readable=False), nargs=-1, required=True, metavar="FILE..."
    )
    strict: bool = switch("Exit 1 if anything is not carried over.")
    dns_config_map: Key

    of_roles = ("dns_config_map",)


class TakeoverSettings(OutputSettings, ManagerSearchSettings):
    direct: bool = switch(
        "Ask the pods at their own addresses, over UDP too, and not by port-forward."
    )
    names: tuple[str, ...] = flag(
        "More names to compare, as for `dns compare`.", multiple=True, metavar="FILE"
    )
    accept_differences: bool = switch("List differing answers, but say go.")
    timeout: float = flag("How long to wait for each DNS reply.", "5s", DURATION)
