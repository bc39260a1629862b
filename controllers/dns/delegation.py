"""Which namespace was given which domain, by `netsteward.dev/dns-domains`. No I/O."""

from collections.abc import Iterable, Sequence

from api.dnsconfig import outside_name
from controllers.dns.watches import DOMAINS_ANNOTATION, Namespace
from dataplane.dns.message.names import Name, from_text

MAX_DOMAINS = 64


class Delegations:
    """The closest domain decides, and of two namespaces that were given one domain, the older."""

    def __init__(self, namespaces: Iterable[Namespace], own_domains: Sequence[str]) -> None:
        self.owners: dict[Name, str] = {}
        self.faults: dict[str, str] = {}
        """By namespace, why an entry of its annotation gives it nothing."""
        given = (each.metadata for each in namespaces if each.metadata.annotations.dns_domains)
        for meta in sorted(given, key=lambda each: (each.creation_timestamp, each.name)):
            entries = (each.strip() for each in meta.annotations.dns_domains.split(","))
            for position, text in enumerate(filter(None, entries)):
                try:
                    self._give(meta.name, outside_name(text, own_domains), position)
                except ValueError as error:
                    fault = f"{DOMAINS_ANNOTATION} of namespace {meta.name}: {error}"
                    self.faults.setdefault(meta.name, fault)

    def _give(self, namespace: str, domain: str, position: int) -> None:
        if position >= MAX_DOMAINS:
            raise ValueError(f"at most {MAX_DOMAINS} domains are allowed")
        if (owner := self.owners.setdefault(from_text(domain), namespace)) != namespace:
            raise ValueError(f"{domain} is also given to the older namespace {owner}")


def changes_domains(old: Namespace | None, new: Namespace | None) -> bool:
    before, after = (each.metadata.annotations.dns_domains if each else "" for each in (old, new))
    return before != after
