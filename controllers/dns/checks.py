"""What `netsteward check` finds in a ClusterDNSPolicy or a DNSPolicy."""

from api.check import Check
from api.dnspolicy.advice import policy_warnings, team_warnings
from api.dnspolicy.faults import policy_faults
from api.dnspolicy.spec import CLUSTER_DNS_POLICY_CRD, DNS_POLICY_CRD, ClusterDNSPolicy

CHECKS = [
    Check[ClusterDNSPolicy](
        CLUSTER_DNS_POLICY_CRD,
        policy_faults,
        policy_warnings,
        warns_of_empty_fields=True,
        noun="policy",
    ),
    Check[ClusterDNSPolicy](
        DNS_POLICY_CRD, policy_faults, team_warnings, warns_of_empty_fields=True, noun="policy"
    ),
]
