"""What `dns compare` asks: the cluster's names, those of a Corefile, and those of a list."""

import contextlib
import ipaddress
import re
from collections.abc import Sequence

from controllers.dns.watches import SERVICES
from dataplane.dns.message.names import from_text
from dataplane.dns.message.records import type_code
from dataplane.dns.message.wire import Question
from netsteward.tools.dns.compare.probes import probes
from netsteward.tools.dns.corefile.sources import Sources, from_files
from netsteward.tools.dns.snapshot import DnsSnapshot
from netsteward.tools.shared import files, output

_NAME = re.compile(r"[-\w.*/]+", re.ASCII)


def of_cluster(zone: DnsSnapshot) -> list[Question]:
    """Each name with its own types; A and AAAA too, since clients ask for both."""
    domain = zone.manager.flags.cluster_domain
    names = {name: types for name, types in zone.explainer.names().items() if types}
    # Denials matter as well: a Service with no ready endpoint, a missing one, and a pod's name.
    for namespace, service in zone.view[SERVICES].all_keys():
        names.setdefault(f"{service}.{namespace}.svc.{domain}.", [])
    names.setdefault(f"no-such-service.default.svc.{domain}.", [])
    names.setdefault(f"192-0-2-1.default.pod.{domain}.", [])
    asked = []
    for name, types in sorted(names.items()):
        addresses = () if name.startswith("_") or name.endswith(".arpa.") else ("A", "AAAA")
        with contextlib.suppress(ValueError):  # a Service's name that is too long for DNS
            wire = from_text(name)
            asked += [Question(wire, type_code(each)) for each in sorted({*types, *addresses})]
    return asked


def of_corefile(sources: Sources, zone: DnsSnapshot) -> list[Question]:
    domain = zone.manager.flags.cluster_domain
    keys = sorted(zone.view[SERVICES].all_keys())
    services = [f"{service}.{namespace}.svc.{domain}" for namespace, service in keys]
    asked = []
    for name, type_ in probes(sources, services):
        with contextlib.suppress(ValueError):
            asked.append(Question(from_text(name), type_code(type_)))
    return asked


def of_list(file: str) -> list[Question]:
    """Each line is a name and its types, or an address. Ends the command at any other line."""
    asked, number = [], None
    try:
        for number, line in enumerate(files.read_text(file).splitlines(), 1):  # noqa: B007
            if words := re.findall(r"""[^\s,;"']+""", line.partition("#")[0]):
                asked += _of_line(*words)
    except (files.Unreadable, ValueError) as error:
        output.fail(f"{files.shown(file)}{f':{number}' if number else ''}: {error}")
    return asked or output.fail(f"{files.shown(file)}: it lists no name")


def _of_line(name: str, *types: str) -> list[Question]:
    usual: tuple[str, ...] = (
        ("PTR",) if name.lower().rstrip(".").endswith(".arpa") else ("A", "AAAA")
    )
    with contextlib.suppress(ValueError):
        name, usual = ipaddress.ip_address(name).reverse_pointer, ("PTR",)
    if not _NAME.fullmatch(name):
        raise ValueError(f"{name[:80]!r} is not a DNS name or an address")
    named = [each for each in types if each.upper() != "IN"]
    return [Question(from_text(name), type_code(each)) for each in named or usual]


def further(
    zone: DnsSnapshot, corefiles: Sequence[str] = (), names: Sequence[str] = ()
) -> list[Question]:
    """From the files of --corefile and --names."""
    asked = of_corefile(from_files(corefiles), zone) if corefiles else []
    return [*asked, *(question for file in names for question in of_list(file))]
