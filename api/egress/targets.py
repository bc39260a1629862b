"""The targets that each namespace may reach through a router."""

import ipaddress
import json
import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import lru_cache

from api.names import LABEL

_ANY = "*"
_ANY_PORT = 0
_NAME = re.compile(rf"(\*\.({LABEL}\.)*|({LABEL}\.)+)(?=[a-z]){LABEL}")
_WITH_PORT = re.compile(r"(?:\[(.*)\]|([^:]*))(?::([0-9]{1,5}))?")
_EXAMPLES = "db.example.com:5432, *.example.com, 10.1.0.0/16 or [2001:db8::/32]:443"

_Range = ipaddress.IPv4Network | ipaddress.IPv6Network


class AllowedTargets:
    """Matches destinations against the annotation's entries. It resolves no name."""

    def __init__(self, listed: Mapping[str, Sequence[str]]) -> None:
        """Parses the entries by namespace. Raises ValueError with the cause."""
        self._entries: set[tuple[str, Hashable, int]] = set()
        self._prefixes: set[tuple[int, int]] = set()
        for namespace, targets in listed.items():
            if namespace != _ANY and not re.fullmatch(LABEL, namespace):
                raise ValueError(f"{namespace[:80]!r} is neither a namespace nor *")
            for target in targets:
                self._add(namespace, target)
        self.allows = lru_cache(maxsize=16384)(self._allows)
        """Whether a namespace may reach a `dest` of rules.json."""

    def _add(self, namespace: str, target: str) -> None:
        try:
            host, port = _parse_target(target.strip().lower())
        except ValueError as error:
            raise ValueError(f"{namespace}: {target[:80]!r} {error}") from None
        if not isinstance(host, str):
            self._prefixes.add((host.version, host.prefixlen))
        self._entries.add((namespace, host, port))

    def _allows(self, namespace: str, dest: str) -> bool:
        host, _, port = dest.lower().rpartition(":")
        return any(
            (tenant, pattern, number) in self._entries
            for pattern in self._patterns_for(host.strip("[]"))
            for tenant in (namespace, _ANY)
            for number in (int(port), _ANY_PORT)
        )

    def _patterns_for(self, host: str) -> Iterator[str | _Range]:
        """Each entry that would cover a host, so that a long list costs no more than a short."""
        yield _ANY
        try:
            address = _range(host)
        except ValueError:
            labels = host.removesuffix(".").split(".")
            yield ".".join(labels)
            yield from (".".join((_ANY, *labels[start:])) for start in range(1, len(labels)))
        else:
            for version, length in self._prefixes:
                if version == address.version:
                    yield address.supernet(new_prefix=length)


@lru_cache(maxsize=64)  # every pass of every egress of a router reads the same text
def read_targets(text: str) -> AllowedTargets | str:
    """Parses the annotation, or says why it cannot."""
    try:
        listed = json.loads(text.removeprefix("\ufeff"), object_pairs_hook=_without_repeats)
        if not isinstance(listed, dict) or not all(map(_is_list_of_text, listed.values())):
            return 'must map namespaces to lists, such as {"team-a": ["db.example.com:5432"]}'
        return AllowedTargets(listed)
    except (json.JSONDecodeError, RecursionError) as error:
        return f"is not JSON: {error}"
    except ValueError as error:
        return str(error)


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    found: dict[str, object] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"{key[:80]!r} is given twice")
        found[key] = value
    return found


def _is_list_of_text(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(each, str) for each in value)


def _parse_target(text: str) -> tuple[str | _Range, int]:
    found = _WITH_PORT.fullmatch(text)  # all but a bare IPv6 address or range
    host, port = (found[1] or found[2] or "", found[3]) if found else (text, None)
    if port is not None and not 1 <= int(port) <= 65535:
        raise ValueError("has a port outside 1-65535")
    number = int(port or _ANY_PORT)
    if host == _ANY or _NAME.fullmatch(host.removesuffix(".")):
        return host.removesuffix("."), number
    try:
        meant = ipaddress.ip_network(host, strict=False)
    except ValueError:
        raise ValueError(f"is not a target such as {_EXAMPLES}") from None
    try:
        return _range(host), number
    except ValueError:
        raise ValueError(f"has host bits set: did you mean {meant}?") from None


def _range(text: str) -> _Range:
    """Parses a range. An IPv4-mapped one becomes the IPv4 range that it reaches."""
    network = ipaddress.ip_network(text)
    mapped = getattr(network.network_address, "ipv4_mapped", None)
    return ipaddress.IPv4Network((mapped, network.prefixlen - 96)) if mapped else network
