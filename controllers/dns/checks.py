"""What `netsteward check` finds in a ClusterDNSPolicy."""

from api.check import Check
from api.dnspolicy import ClusterDNSPolicy, policy_faults
from api.dnspolicy.advice import policy_warnings
from api.dnspolicy.spec import CLUSTER_DNS_POLICY_CRD

CHECKS = [
    Check[ClusterDNSPolicy](
        CLUSTER_DNS_POLICY_CRD,
        policy_faults,
        policy_warnings,
        warns_of_empty_fields=True,
        noun="policy",
    )
]
