"""Builds a ValidatingAdmissionPolicy and its binding."""

from collections.abc import Iterable, Mapping

from api.kind import Kind
from api.meta import Json

_GROUP = "admissionregistration.k8s.io"
POLICY = Kind(_GROUP, "v1", "ValidatingAdmissionPolicy", "validatingadmissionpolicies", False)
BINDING = Kind(_GROUP, "v1", f"{POLICY.name}Binding", "validatingadmissionpolicybindings", False)


def requests(operations: str, group: str, resources: Iterable[str], *names: str) -> Json:
    """A rule that matches these requests, for any name unless some are given."""
    rule = {"operations": operations.split(), "apiGroups": [group], "apiVersions": ["*"]}
    return rule | {"resources": list(resources)} | ({"resourceNames": list(names)} if names else {})


def named(expressions: Mapping[str, str]) -> list[Json]:
    """Variables or match conditions, from their CEL by name."""
    return [{"name": name, "expression": text} for name, text in expressions.items()]


def enforced(name: str, rules: list[Json], spec: Json, **of_binding: Json) -> list[Json]:
    """A policy for the requests that `rules` match, and the binding by which it refuses them."""
    spec = {"failurePolicy": "Fail", "matchConstraints": {"resourceRules": rules}, **spec}
    binding = {"policyName": name, "validationActions": ["Deny"], **of_binding}
    return [
        {**POLICY.type_meta, "metadata": {"name": name}, "spec": spec},
        {**BINDING.type_meta, "metadata": {"name": name}, "spec": binding},
    ]
