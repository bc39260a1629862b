"""Where a wildcard stays within one owner's names, by the Public Suffix List."""

from collections import Counter
from collections.abc import Collection
from functools import cache
from pathlib import Path

from publicsuffixlist import PSLFILE, PublicSuffixList, encode_idn

from api.firewall.faults import dns_name

_MANY_NAMES = 4
"""This many names below one domain become a wildcard."""


def is_host_name(name: str) -> bool:
    """Whether it stands for itself in a rule. A pod can look up any text, `*.com` too."""
    try:
        return dns_name(name) == name and not name.startswith("*")
    except ValueError:
        return False


def has_one_owner(domain: str) -> bool:
    """Whether it is within a registered domain, and nobody can register a name below it.

    Not `com` or `github.io`; nor `amazonaws.com`, since `s3.amazonaws.com` is a public suffix.
    """
    suffixes, above_suffixes = _public_suffixes(domain.rpartition(".")[2])
    return suffixes.is_private(domain) and domain not in above_suffixes


def with_wildcards(names: Collection[str]) -> list[str]:
    """Shortens a list of names, by wildcards that are as narrow as they can be."""
    listed = set(names)
    for depth in range(max((name.count(".") for name in names), default=0), 1, -1):
        # A name's domain of `depth` labels; a wildcard from a deeper round counts as one name.
        domains = {it: ".".join(it.split(".")[-depth:]) for it in listed if it.count(".") >= depth}
        sizes = Counter(domains.values())
        wide = {it for it, size in sizes.items() if size >= _MANY_NAMES and has_one_owner(it)}
        listed = {f"*.{domains[it]}" if domains.get(it) in wide else it for it in listed}
    return sorted(listed)


@cache
def _public_suffixes(top: str) -> tuple[PublicSuffixList, set[str]]:
    """The library's list for one top-level domain, and every domain that has an entry below it.

    Encoding the whole list would double the time that `check` takes.
    """
    listed = Path(PSLFILE).read_text("utf-8").splitlines()
    is_encoded = top.startswith("xn--")
    lines = [it for it in listed if it.endswith(top) or (is_encoded and not it.isascii())]
    entries = [encode_idn(it).split(".") for it in lines if it and not it.startswith(("//", "!"))]
    above = {".".join(labels[start:]) for labels in entries for start in range(1, len(labels))}
    return PublicSuffixList(lines), above
