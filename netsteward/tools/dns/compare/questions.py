"""What `dns compare` asks: the cluster's names, those of a Corefile, and those of a list."""

import contextlib
import ipaddress
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

from controllers.dns.watches import SERVICES
from dataplane.dns.message.names import from_text
from dataplane.dns.message.records import type_code
from dataplane.dns.message.wire import Question
from netsteward.tools.dns.compare.probes import Probe, probes
from netsteward.tools.dns.corefile.sources import Sources
from netsteward.tools.dns.snapshot import DnsSnapshot
from netsteward.tools.shared import files, output

_NAME = re.compile(r"[-\w.*/]+", re.ASCII)


def all_questions(
    snapshot: DnsSnapshot, corefile: Sources | None, lists: Sequence[str]
) -> list[Question]:
    """The questions about the cluster, the Corefile and the names in these files, each once."""
    domain = snapshot.manager.flags.cluster_domain
    keys = sorted(snapshot.view[SERVICES].all_keys())
    services = [f"{service}.{namespace}.svc.{domain}" for namespace, service in keys]
    # Denials matter as well: a Service with no ready endpoint, a missing one, and a pod's name.
    absent = *services, f"no-such-service.default.svc.{domain}", f"192-0-2-1.default.pod.{domain}"
    stored = {name: types for name, types in snapshot.explainer.names().items() if types}
    wanted = [*_with_addresses({f"{name}.": [] for name in absent} | stored)]
    wanted += probes(corefile, services) if corefile else ()
    asked = []
    for name, type_ in wanted:
        with contextlib.suppress(ValueError):  # too long for DNS
            asked.append(Question(from_text(name), type_code(type_)))
    return list(dict.fromkeys(chain(asked, *map(_of_list, lists))))


def _with_addresses(names: Mapping[str, list[str]]) -> Iterator[Probe]:
    """Each name with its own types, and with A and AAAA, since clients ask for both."""
    for name, types in sorted(names.items()):
        addresses = () if name.startswith("_") or name.endswith(".arpa.") else ("A", "AAAA")
        yield from ((name, each) for each in sorted({*types, *addresses}))


def _of_list(file: str) -> list[Question]:
    """Reads lines that are a name and its types, or an address. Ends the command at any other."""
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
