"""What `dns import` prints."""

import json
import shlex
import sys
from collections.abc import Sequence

import click

from api.kind import CONFIG_MAP
from api.meta import Json, Key
from netsteward.install.yaml_text import dump
from netsteward.tools.dns.corefile.policy import past_the_limits, policies
from netsteward.tools.dns.corefile.sources import from_files
from netsteward.tools.dns.corefile.translate import translate
from netsteward.tools.dns.corefile.translation import Remark
from netsteward.tools.shared import output
from netsteward.tools.shared.output import Report, count

_MAX_CONFIG_MAP_BYTES = 2**20


class Imported(Report):
    flags: list[str]
    config_map: Json
    not_carried_over: list[Remark]
    notes: list[Remark]
    objects: list[Json]
    """Further manifests."""

    def show(self) -> None:
        lost = len(self.not_carried_over)
        verdict = f"{count(lost, 'directive')} cannot be carried over:"
        comments = [
            "Flags for `netsteward run`, or after `netsteward manifests --`:",
            f"  {shlex.join(self.flags) or '(none)'}",
            verdict if lost else "Every directive is carried over.",
            *(f"  {each}" for each in self.not_carried_over),
            *(["Notes:"] if self.notes else []),
            *(f"  {each}" for each in self.notes),
        ]
        for comment in comments:
            output.line(f"# {comment}")
        click.echo(dump([self.config_map, *self.objects]), nl=False)
        if not sys.stdout.isatty():  # kubectl would swallow the comments
            for each in self.not_carried_over:
                output.line(f"warning: not carried over: {each}", err=True)


def import_files(names: Sequence[str], config_map: Key) -> Imported:
    sources = from_files(names)
    found = translate(sources)
    data = {
        "federations": ",".join(map("=".join, found.federations.items())),
        "stubDomains": _stub_domains(found.stub_domains),
        "hosts": "".join(f"{line}\n" for line in found.hosts),
        "hostsTTL": found.hosts_ttl,
    }
    if sum(map(len, data.values())) > _MAX_CONFIG_MAP_BYTES:
        output.fail(f"{sources.origin}: its hosts take more than the 1 MiB that a ConfigMap holds")
    body = CONFIG_MAP.type_meta | {
        "metadata": {"name": config_map[1], "namespace": config_map[0]},
        "data": {key: text for key, text in data.items() if text},
    }
    flags = [flag if value is None else f"{flag}={value}" for flag, value in found.flags.items()]
    lost, notes = _in_order(found.lost), _in_order(found.notes)
    made = policies(found.rules)
    if excess := past_the_limits(made):
        output.fail(f"{sources.origin}: its rules do not fit: they have {excess}")
    return Imported(sorted(flags), body, lost, notes, made)


def _in_order(remarks: set[Remark]) -> list[Remark]:
    return sorted(remarks, key=lambda each: (each.file, each))


def _stub_domains(stubs: dict[str, list[str]]) -> str:
    lines = (f"  {json.dumps(domain)}: {json.dumps(servers)}" for domain, servers in stubs.items())
    return "{\n" + ",\n".join(lines) + "\n}\n" if stubs else ""
