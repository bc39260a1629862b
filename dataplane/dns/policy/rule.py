"""One rule: the queries that it takes, and its action."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from dataplane.dns.message.names import Name, closest, parent
from dataplane.dns.message.records import SERVFAIL, Answer, Cause
from dataplane.dns.policy.ranges import Ranges
from dataplane.dns.request import Asker, BoundTtl, Decision, Forward, Translate

_UNUSUAL = re.compile(rb"[^!-\-/-\[\]-~]")  # unprintable, a dot or a backslash


@dataclass(frozen=True)
class Discover:
    """The action that answers from `Claims`."""

    kinds: frozenset[str]
    cluster_ip: bool
    by_namespace: bool
    """Whether some of the kinds claim names for one namespace only."""


Groups = Callable[[], Mapping[str, str]]
"""What fills {0}, {1} and so on, and {namespace}. Most actions never ask."""
Action = (
    Callable[[Name, int, Groups], Decision | None]
    | Forward
    | Translate
    | BoundTtl
    | Discover
    | None
)
"""None is `pass`. A function may return None, to leave the name to later rules."""


class Unroutable:
    """The action in place of a `forward` whose clients cannot be told apart."""

    def __call__(self, name: Name, type_: int, groups: Groups) -> Answer:
        return Answer(SERVFAIL, cause=Cause.NOT_READY)


def regex_subject(name: Name) -> bytes:
    """Spells a name as a regex sees it: with a final dot, and escapes as in a zone file."""
    labels, start = [], 1
    while start < len(name):
        end = start + name[start - 1]
        labels.append(name[start:end])
        start = end + 1
    if _UNUSUAL.search(b"".join(labels)):
        labels = [_UNUSUAL.sub(lambda odd: b"\\%03d" % odd[0][0], label) for label in labels]
    return b".".join(labels) + b"."


@dataclass(frozen=True, slots=True)
class Match:
    """The queries that a rule takes. An empty field fits every query."""

    names: Collection[Name] = ()
    below: Collection[Name] = ()
    """The names that had a star in front. With `names`, they are one field."""
    domains: Collection[Name] = ()
    except_domains: Collection[Name] = ()
    regex: Any = None
    """Of RE2, over bytes."""
    regex_size: int = 0
    """In instructions. At worst, each runs once for each byte of a name."""
    types: frozenset[int] = frozenset()
    except_types: frozenset[int] = frozenset()
    namespaces: frozenset[str] = frozenset()
    sources: Ranges = frozenset()
    except_sources: Ranges = frozenset()
    any_namespace: bool = False
    """Whether only pods fit, whatever their namespace."""
    aliases: bool = False

    @property
    def depends_on_client(self) -> bool:
        return bool(self.namespaces or self.any_namespace or self.sources or self.except_sources)

    def fits_name(self, name: Name) -> bool:
        """Whether the name fits all but the regex: the rule set tries all of those at once."""
        listed = name in self.names or closest(parent(name), self.below) is not None
        return (
            (listed or not (self.names or self.below))
            and (not self.domains or closest(name, self.domains) is not None)
            and closest(name, self.except_domains) is None
        )

    def fits(self, type_: int, asker: Asker | None) -> bool:
        """Whether the type and the asker fit. Without an asker, whether some client would."""
        if (self.types and type_ not in self.types) or type_ in self.except_types:
            return False
        return asker is None or (
            (not self.namespaces or asker.namespace in self.namespaces)
            and (not self.any_namespace or bool(asker.namespace))
            and (not self.sources or self.sources in asker.within)
            and not (
                self.except_sources and (asker.is_server or self.except_sources in asker.within)
            )
        )

    def groups(self, name: Name, namespace: str) -> dict[str, str]:
        subject = regex_subject(name)
        if self.regex is not None:
            found = self.regex.search(subject)
            parts = [found[0], *found.groups(b"")]
        else:
            starred = closest(parent(name), self.below) or name
            parts = [subject, subject[: -len(regex_subject(starred))].removesuffix(b".")]
        return {str(at): each.decode() for at, each in enumerate(parts)} | {"namespace": namespace}


@dataclass(eq=False, slots=True)
class Rule:
    label: str
    """`policy/rule`."""
    match: Match
    action: Action
    would: str = ""
    """The action in words, if the rule only audits: it is then counted, and decides nothing."""
    hits: int = 0
    is_team_set: bool = False
    """Whether a team can choose its answers."""

    @property
    def reads_namespace(self) -> bool:
        """Whether it needs to know the pod that asks."""
        is_private = isinstance(self.action, Discover) and self.action.by_namespace
        return bool(is_private or self.match.namespaces or self.match.any_namespace)


def kinds_of(rules: Iterable[Rule]) -> frozenset[str]:
    """Collects the kinds that the rules discover."""
    actions = (rule.action for rule in rules)
    return frozenset(kind for it in actions if isinstance(it, Discover) for kind in it.kinds)
