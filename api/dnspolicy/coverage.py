"""Which names policies may decide, which a node cache must send to the cluster's DNS. No I/O."""

from collections.abc import Iterable, Iterator, Sequence

from api.dnspolicy.spec import Match
from api.dnspolicy.stored import PackedSpec, StoredPolicy

_MAX_LISTED = 2000  # in one policy; reading more would hold up the event loop in each pass


def covered_domains(policies: Iterable[StoredPolicy]) -> Iterator[str]:
    """Domains, in lower case and without a final dot, that hold all such names. "." is every name.

    The last good spec counts too, because it is in force while the present one is held back.
    Policies are unpacked one by one, so a reader that has had enough pays for no more.
    """
    for policy in sorted(policies, key=lambda each: each.metadata.name):
        domains = _domains(policy.packed)
        if "." not in domains and (saved := PackedSpec.from_status(policy.status.last_good)):
            domains |= _domains(saved)
        yield from sorted(domains, key=len)


def _domains(packed: PackedSpec) -> set[str]:
    if packed.listed > _MAX_LISTED:
        return {"."}
    return {
        name.lower().removeprefix("*.").removesuffix(".") or "."
        for rule in packed.unpack().rules
        if rule.pass_ is None
        for name in _scope(rule.match)
    }


def _scope(match: Match) -> Sequence[str]:
    """Lists the names that a rule may decide. Any name may be an alias of those that it lists."""
    return ["."] if match.aliases else match.names or match.domains or ["."]
