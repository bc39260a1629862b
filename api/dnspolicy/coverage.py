"""Which names policies may decide, which a node cache must send to the cluster's DNS. No I/O."""

from collections.abc import Iterable

from api.dnspolicy.spec import ClusterDNSPolicy, PolicyRule
from api.dnspolicy.stored import PackedSpec, StoredPolicy


def covered_domains(policies: Iterable[ClusterDNSPolicy | StoredPolicy]) -> set[str]:
    """Domains, in lower case and without a final dot, that hold all such names. "." is every name.

    The last good spec counts too, because it is in force while the present one is invalid.
    """
    rules: list[PolicyRule] = []
    for policy in policies:
        rules += policy.spec.rules
        if saved := PackedSpec.from_status(policy.status.last_good):
            rules += saved.unpack().rules
    return {
        name.lower().removeprefix("*.").removesuffix(".") or "."
        for rule in rules
        if rule.pass_ is None
        for name in rule.match.names or rule.match.domains or ["."]
    }
