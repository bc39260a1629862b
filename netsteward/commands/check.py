"""`netsteward check`: validates files."""

from typing import TYPE_CHECKING, Unpack

import click

from manager.flag_types import Parsed, parse_name
from netsteward.tools.shared import options
from netsteward.tools.shared.settings import CheckFlags

if TYPE_CHECKING:
    from netsteward.tools.check.checker import Checked, Checker

_DELETABLE = {
    **dict.fromkeys(("", "cfw", "clusterfirewall", "clusterfirewalls"), "ClusterFirewall"),
    **dict.fromkeys(("addressset", "addresssets"), "AddressSet"),
    **dict.fromkeys(("cdp", "clusterdnspolicy", "clusterdnspolicies"), "ClusterDNSPolicy"),
}
_DELETABLE_FORMS = "clusterfirewall/NAME, addressset/NAME or clusterdnspolicy/NAME"


def _deleted(text: str) -> tuple[str, str]:
    kind, _, name = text.rpartition("/")
    if (known := _DELETABLE.get(kind.lower().removesuffix(".netsteward.dev"))) is None:
        raise ValueError(f"{text!r} is not {_DELETABLE_FORMS}")
    return known, parse_name(name)


@click.command(
    "check",
    params=[
        click.Argument(["files"], metavar="FILE...", nargs=-1, type=click.Path(readable=False)),
        click.Option(
            ["--diff"],
            is_flag=True,
            help="Also show what would change in the cluster: which nodes gain or lose which "
            "firewall rules, and which known names get another answer. It warns of a deny-all "
            "that would cut what the cluster needs.",
        ),
        click.Option(
            ["--delete", "deleted"],
            type=Parsed("kind/name", _deleted),
            multiple=True,
            help=f"Preview the deletion of {_DELETABLE_FORMS}. Implies --diff, and needs no FILE. "
            "Repeatable.",
        ),
        options.OUTPUT,
        *options.of_run("cluster_domain", "cluster_domain_aliases", "dns_config_map"),
        options.MANAGER_NAMESPACE,
        *options.CONNECTION,
    ],
    epilog="Example: kustomize build . | netsteward check --diff -",
)
def command(**flags: Unpack[CheckFlags]) -> None:
    """Validate netsteward's resources and the DNS ConfigMap, without a cluster.

    FILE is YAML or JSON, a folder of such files, or - for standard input. Other kinds are passed
    over. Exits 1 on a fault.
    """
    from netsteward.tools.check.checker import Checker
    from netsteward.tools.shared.output import emit

    with_cluster = flags["diff"] or bool(flags["deleted"])
    if not flags["files"] and not flags["deleted"]:
        raise click.UsageError("Missing argument 'FILE...'.")
    aliases = flags.get("cluster_domain_aliases", ())
    checker = Checker(flags["dns_config_map"], flags["cluster_domain"], with_cluster, aliases)
    report = checker.check(flags["files"])
    if with_cluster and report.valid:
        deleted = {name for kind, name in flags["deleted"] if kind == "ClusterDNSPolicy"}
        has_policies = bool(checker.policies or deleted)
        of_firewalls = [each for each in flags["deleted"] if each[0] != "ClusterDNSPolicy"]
        if checker.firewalls or checker.objects("AddressSet") or of_firewalls or not has_policies:
            _preview_firewalls(report, checker, flags | {"deleted": tuple(of_firewalls)})
        if has_policies:
            _preview_policies(report, checker, flags, deleted)
    emit(report, flags["output"], failed=not report.valid)


def _preview_policies(
    report: "Checked", checker: "Checker", flags: CheckFlags, deleted: set[str]
) -> None:
    from netsteward.tools.dns.explain.policy_preview import preview
    from netsteward.tools.shared.cluster import with_cluster

    found = with_cluster(flags, lambda client: preview(client, flags, checker.policies, deleted))
    report.dns_diff = found.diff
    report.add(checker.policy_findings(found.verdicts))


def _preview_firewalls(report: "Checked", checker: "Checker", flags: CheckFlags) -> None:
    from netsteward.tools.firewall.preview import Change, preview
    from netsteward.tools.shared.cluster import with_cluster

    change = Change(checker.firewalls, checker.objects("AddressSet"), flags["deleted"])
    found = with_cluster(flags, lambda client: preview(client, change))
    report.diff = found.changes
    report.findings += (checker.firewall_warning(*warning) for warning in found.warnings)
