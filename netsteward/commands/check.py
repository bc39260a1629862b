"""`netsteward check`: validates files."""

from typing import Unpack

import click

from manager.flag_types import Parsed, parse_name
from netsteward.tools.shared import options
from netsteward.tools.shared.settings import CheckFlags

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

    if not flags["files"] and not flags["deleted"]:
        raise click.UsageError("Missing argument 'FILE...'.")
    diff = flags["diff"] or bool(flags["deleted"])
    domains = flags["cluster_domain"], *flags["cluster_domain_aliases"]
    checker = Checker(flags["dns_config_map"], domains, with_cluster=diff)
    checker.check(flags["files"])
    if diff and checker.report.valid:
        from netsteward.tools.check.diff import add_diff
        from netsteward.tools.shared.cluster import with_cluster

        with_cluster(flags, lambda client: add_diff(client, checker, flags))
    emit(checker.report, flags["output"], failed=not checker.report.valid)
