"""`192-0-2-1.<namespace>.pod`: names that are made up on demand from an address. No I/O."""

from collections.abc import Callable

from controllers.dns.settings import DnsSettings
from controllers.dns.zone.records import undashed
from dataplane.dns.message.names import Name, child, labels_below
from dataplane.dns.message.records import Answer, Cause, Record, address_record, failure
from dataplane.dns.zone.authority import Authority

HasPod = Callable[[str, bytes], bool]
"""Whether a pod of the namespace has the packed address."""


def serve_pod_names(authority: Authority, settings: DnsSettings, has_pod: HasPod | None) -> None:
    """Answers these names as --dns-pods says. `has_pod` is None while the pods are unknown."""
    top, services = child("pod", authority.domain), child("svc", authority.domain)

    def records(name: Name) -> list[Record] | Answer | None:
        if not (labels := labels_below(name, top)):
            return []
        namespace = labels.pop()
        if len(labels) > 1 or not (
            namespace.isascii() and child(namespace, services) in authority.names
        ):
            return None
        if not labels:
            return []
        if (packed := undashed(labels[0])) and settings.dns_pods == "verified":
            if has_pod is None:
                return failure("pods are not read yet", Cause.NOT_READY)
            if not has_pod(namespace, packed):
                return None
        return [address_record(name, settings.dns_ttl, packed)] if packed else None

    if settings.dns_pods != "disabled":
        authority.set_rule(top, records)
