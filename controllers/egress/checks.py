"""What `netsteward check` finds in a NetworkEgress."""

from api.check import Check
from api.egress.spec import NETWORK_EGRESS_CRD, egress_faults

CHECKS = [Check(NETWORK_EGRESS_CRD, egress_faults)]
