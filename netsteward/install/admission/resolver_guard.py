"""A policy by which no team's Service takes the address of a resolver.

kube-proxy sends whatever goes to one of a Service's `externalIPs` to that Service's pods. So they
could answer for the cluster's upstream, and choose the addresses that a rule by name opens.
"""

from api.kind import SERVICE
from api.meta import Json
from netsteward.install.admission.policy import enforced, named, requests

NAME = "netsteward-resolver-addresses"
_DNS_PORTS = [53, 1053]  # the second is that of our own pods


def objects() -> list[Json]:
    writes = requests("CREATE UPDATE", SERVICE.group, [SERVICE.plural])
    is_admin = "authorizer.group('').resource('services').namespace('kube-system').check('create')"
    validation = {
        "expression": (
            f"variables.taken.all(it, oldObject != null && it in {_taken_by('oldObject')})"
            f" || {is_admin}.allowed()"
        ),
        "message": "externalIPs on a DNS port need the right to create Services in kube-system",
        "reason": "Forbidden",
    }
    variables = named({"taken": _taken_by("object")})
    return enforced(NAME, [writes], {"variables": variables, "validations": [validation]})


def _taken_by(service: str) -> str:
    serves_dns = f"{service}.spec.?ports.orValue([]).exists(p, p.port in {_DNS_PORTS})"
    return f"({serves_dns} ? {service}.spec.?externalIPs.orValue([]) : [])"
