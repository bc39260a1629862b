"""`netsteward check`: validates files."""

from netsteward.tools.check.settings import CheckSettings
from netsteward.tools.shared.command import emit, tool, with_cluster


@tool("check", CheckSettings, "kustomize build . | netsteward check --diff -")
def command(flags: CheckSettings) -> None:
    """Validate netsteward's resources and the DNS ConfigMap, without a cluster.

    FILE is YAML or JSON, a folder of such files, or - for standard input. Other kinds are passed
    over. Exits 1 on a fault.
    """
    from netsteward.tools.check.checker import Checker

    diff = flags.diff or bool(flags.deleted)
    domains = flags.cluster_domain, *flags.cluster_domain_aliases
    checker = Checker(flags.dns_config_map, domains, with_cluster=diff)
    checker.check(flags.files)
    if diff and checker.report.valid:
        from netsteward.tools.check.diff import add_diff

        with_cluster(flags, lambda client: add_diff(client, checker, flags))
    emit(checker.report, flags.output, failed=not checker.report.valid)
