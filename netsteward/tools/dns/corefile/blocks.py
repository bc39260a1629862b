"""Which server block gets which names: the one with the longest zone. No I/O."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from api.meta import Json
from netsteward.tools.dns.corefile.syntax import Directive, literal
from netsteward.tools.dns.corefile.translation import Translation
from netsteward.tools.dns.corefile.zones import (
    closest,
    covers,
    is_name,
    lineage,
    overlap,
    topmost,
    zones_of,
)

_KEY = re.compile(r"(?:(\w+)://)?(.*?)(?::([0-9]+))?")


@dataclass(eq=False)
class Block:
    directive: Directive
    zones: list[str]
    port: str
    server: "Server"
    taken: list[str] = field(default_factory=list)
    """Zones that the plugins so far answer whole, so that later ones never see them."""
    allowed: list[Json] = field(default_factory=list)
    """What the lines of acl so far let through."""

    def named(self, *names: str) -> list[Directive]:
        return self.directive.named(*names)

    def zones_for(self, words: list[str]) -> list[str]:
        """The zones that a plugin names, else the block's."""
        return zones_of(words) or self.zones

    def path_of(self, word: str) -> str:
        roots = [word for each in self.named("root") for word in each.arguments]
        return posixpath.join(*roots, word)

    def gets(self, name: str) -> bool:
        is_taken = any(covers(zone, name) for zone in self.taken)
        return self.server.block_of(name) is self and is_name(name) and not is_taken

    def within(self, zones: Iterable[str]) -> list[str]:
        """The parts of these zones whose top gets this far."""
        return [zone for zone in overlap(zones, self.zones) if self.gets(zone)]

    def ceded(self, zone: str) -> list[str]:
        """The zones below it that do not get this far."""
        others = (it for it in self.server.below(zone) if self.server.block_of(it) is not self)
        return topmost([*others, *(it for it in self.taken if covers(zone, it))])

    def scopes(self, zones: Iterable[str], but: Iterable[str] = ()) -> Iterator[Json]:
        """The `match` of each of the rules that take what gets this far of these zones."""
        whole, left_out = [], list(filter(is_name, but))
        for zone in self.within(zones):
            if any(covers(each, zone) for each in left_out):
                continue
            if holes := topmost([*self.ceded(zone), *overlap([zone], left_out)]):
                yield {"domains": [zone or "."], "exceptDomains": holes}
            else:
                whole.append(zone or ".")
        if whole:
            yield {"domains": whole}


Carry = Callable[[Directive, Block, Translation], None]
"""Translates one plugin, or raises ValueError with the reason why it cannot."""


class Server:
    """The blocks on the port of the cluster's own block, which comes first."""

    def __init__(self, top: list[Directive], result: Translation) -> None:
        self.blocks: list[Block] = []
        self._owners: dict[str, Block] = {}
        self._below: dict[str, list[str]] = {}
        found = sorted(self._read(top, result), key=_rank)
        for block in found:
            with result.carrying(block.directive, effect=_effect_of_losing(block)):
                self._add(block, found[0].port)

    def block_of(self, name: str) -> Block | None:
        zone = closest(name, self._owners)
        return None if zone is None else self._owners[zone]

    def below(self, zone: str) -> list[str]:
        """The blocks' zones that are narrower than this one."""
        return self._below.get(zone, [])

    def directives(self, *names: str) -> Iterator[tuple[Directive, Block]]:
        return ((each, block) for block in self.blocks for each in block.named(*names))

    def _read(self, top: list[Directive], result: Translation) -> Iterator[Block]:
        for directive in top:
            with result.carrying(directive, effect="none of its directives applies"):
                if directive.block is None:
                    raise ValueError("it is in no block")
                words = " ".join(literal(directive.words)).replace(",", " ").split()
                keys = [found.groups() for word in words if (found := _KEY.fullmatch(word))]
                if any(scheme not in (None, "dns") for scheme, _, _ in keys):
                    raise ValueError("only plain DNS is served")
                if directive.named("view"):
                    raise ValueError("a view is not translated (a policy has match.sources)")
                for port in dict.fromkeys(port or "53" for _, _, port in keys):
                    zones = zones_of(zone for _, zone, its in keys if (its or "53") == port)
                    if not all(map(is_name, zones)):
                        result.note(directive, "no query fits a zone that is not a plain name")
                    yield Block(directive, list(filter(is_name, zones)), port, self)

    def _add(self, block: Block, port: str) -> None:
        if block.port != port:
            raise ValueError(f"only the blocks of port {port} are served")
        if any(zone in self._owners for zone in block.zones):
            raise ValueError("an earlier block has the same zone, which CoreDNS refuses too")
        self.blocks.append(block)
        for zone in block.zones:
            self._owners[zone] = block
            for above in list(lineage(zone))[1:]:
                self._below.setdefault(above, []).append(zone)


def _rank(block: Block) -> tuple[bool, bool]:
    return not block.named("kubernetes"), "" not in block.zones


def _effect_of_losing(block: Block) -> str:
    zones = ", ".join(zone or "." for zone in block.zones[:3])
    return f"queries for {zones} on port {block.port} fail, also those that a forward sends there"
