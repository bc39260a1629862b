"""`check --diff`: adds to a report what the checked objects would change in a cluster."""

from api.dnspolicy.spec import CLUSTER_DNS_POLICY, DNS_POLICY
from api.firewall.addressset import ADDRESS_SET
from api.firewall.cluster import CLUSTER_FIREWALL
from api.kind import Kind
from manager.kube.client import Client
from netsteward.tools.check.checker import Checker
from netsteward.tools.check.report import Finding
from netsteward.tools.check.settings import CheckSettings
from netsteward.tools.dns.explain import policy_preview
from netsteward.tools.firewall.preview import Change, preview
from netsteward.tools.shared.output import fail


async def add_diff(client: Client, checker: Checker, flags: CheckSettings) -> None:
    report = checker.report

    def deleted(kind: Kind) -> set[str]:
        return {name for each, name in flags.deleted if each == kind.name}

    firewalls, sets = checker.objects(CLUSTER_FIREWALL.name), checker.objects(ADDRESS_SET.name)
    change = Change(firewalls, sets, deleted(CLUSTER_FIREWALL), deleted(ADDRESS_SET))
    gone = (each.rpartition("/") for each in deleted(CLUSTER_DNS_POLICY) | deleted(DNS_POLICY))
    policies = checker.policies, {(namespace, name) for namespace, _, name in gone}
    for each in checker.objects(DNS_POLICY.name):
        if not each.metadata.namespace:
            fail(f"--diff needs the metadata.namespace of DNSPolicy {each.metadata.name}")
    if any(change) or not any(policies):
        found = await preview(client, change)
        report.diff = found.changes
        report.add(checker.finding("warning", CLUSTER_FIREWALL.name, *it) for it in found.warnings)
    if any(policies):
        answers = await policy_preview.preview(client, flags, *policies)
        report.dns_diff = answers.diff
        report.add(checker.policy_findings(answers.verdicts))
        if answers.left_out:
            cause = f"{answers.left_out}, so the preview leaves the others out"
            report.add([Finding("warning", "<cluster>", None, cause)])
