"""What `netsteward check` finds in a NetworkEgress."""

from api.check import Check
from api.egress.spec import NETWORK_EGRESS_CRD, NetworkEgress, spec_faults

CHECKS = [
    Check[NetworkEgress](NETWORK_EGRESS_CRD, lambda it: spec_faults(it.metadata.name, it.spec))
]
