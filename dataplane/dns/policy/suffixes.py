"""Tells from the last bytes of a name that no rule names it, which is so for most names."""

import re
from collections.abc import Collection, Iterable

from dataplane.dns.message.names import MAX_NAME, ROOT, Name, from_text
from dataplane.dns.policy.packed import NameSet
from dataplane.dns.policy.rule import Match

_LITERAL_END = re.compile(r"((?:\\\.[a-z0-9_-]{1,63}){1,3})\\\.\$\Z")
_ESCAPE_OR_CLASS = re.compile(r"\\.|\[\^?\]?(?:\\.|\[:\^?[a-z]+:\]|[^\]\\])*+\]", re.DOTALL)
_INNERMOST_GROUP = re.compile(r"\([^()]*\)")


class SuffixFilter:
    """Holds the ends of the names that rules list. Past `size` it gets coarser, not larger."""

    def __init__(self, matches: Iterable[Match], size: int) -> None:
        self._size, self._listed = size, 0
        self.exact: set[Name] = set()
        self.cut, self.tails = -MAX_NAME, set[bytes]()
        for match in matches:
            if len(self.exact) + len(match.names) <= size:
                self.exact.update(match.names)
            else:
                self._add_tails(match.names)
            self._add_tails(match.below)
            self._add_tails(match.except_domains)
            if match.names or match.below:
                continue
            if match.domains and ROOT not in match.domains:
                self._add_tails(match.domains)
            elif match.regex is not None:
                self._add_tails([domain_of_regex(match.regex.pattern.decode())])

    def _add_tails(self, domains: Collection[Name]) -> None:
        """Adds the domains' ends. All have one length, at most that of the shortest domain."""
        if not domains:
            return
        self._listed += len(domains)
        is_coarse = self._listed > self._size  # then an edit need not read every name again
        listed = domains.ends() if is_coarse and isinstance(domains, NameSet) else list(domains)
        if (cut := -min(map(len, listed))) > self.cut:
            self._shorten(cut)
        self.tails.update([each[self.cut :] for each in listed])
        while len(self.tails) > self._size:
            self._shorten(self.cut + 1)

    def _shorten(self, cut: int) -> None:
        self.cut, self.tails = cut, {tail[cut:] for tail in self.tails}

    def may_match(self, name: Name) -> bool:
        """Whether a rule may name this name. A True can be wrong, but a False cannot."""
        return name[self.cut :] in self.tails or name in self.exact


def domain_of_regex(pattern: str) -> Name:
    r"""Finds a domain with all names that fit: `old.example` for `^(.+)\.old\.example\.$`."""
    end = _LITERAL_END.search(pattern)
    if end is None or "\\\\" in pattern or "\\Q" in pattern:
        return ROOT
    outermost, groups = _ESCAPE_OR_CLASS.sub("", pattern), 1
    while groups:
        outermost, groups = _INNERMOST_GROUP.subn("", outermost)
    return ROOT if "|" in outermost else from_text(end[1].replace("\\", "")[1:])
