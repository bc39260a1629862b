"""Admission policies."""

from api.kind import Kind
from api.meta import Json

_GROUP = "admissionregistration.k8s.io"
POLICY = Kind(_GROUP, "v1", "ValidatingAdmissionPolicy", "validatingadmissionpolicies", False)
BINDING = Kind(_GROUP, "v1", f"{POLICY.name}Binding", "validatingadmissionpolicybindings", False)


def enforced(name: str, spec: Json, **of_binding: Json) -> list[Json]:
    """A policy, and the binding by which it refuses requests."""
    binding = {"policyName": name, "validationActions": ["Deny"], **of_binding}
    return [
        {**POLICY.type_meta, "metadata": {"name": name}, "spec": spec},
        {**BINDING.type_meta, "metadata": {"name": name}, "spec": binding},
    ]
