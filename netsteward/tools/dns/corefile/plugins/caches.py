"""For how long each block's cache keeps the answers of a zone. No I/O."""

from typing import NamedTuple

from netsteward.tools.dns.corefile.blocks import Block
from netsteward.tools.dns.corefile.syntax import Directive
from netsteward.tools.dns.corefile.translation import Translation, check_flag
from netsteward.tools.dns.corefile.zones import covers, zones_of

_DEFAULT_ENTRIES = 9984


class Bounds(NamedTuple):
    """The most seconds, or 0 for what is not kept. The defaults are CoreDNS's."""

    success: int = 3600
    denial: int = 1800


class Cache:
    def __init__(self, plugin: Directive, block: Block, result: Translation) -> None:
        self.plugin = plugin
        self._block, self._result = block, result
        words = plugin.values
        seconds = [_seconds(word) for word in words[:1] if word.isdecimal()]
        self._bounds = Bounds(*seconds * 2)
        self._zones = block.zones_for(words[len(seconds) :])
        self._disabled: dict[str, list[str]] = {kind: [] for kind in Bounds._fields}
        result.options(
            plugin,
            success=self._refine,
            denial=self._refine,
            disable=self._disable,
            prefetch=self._prefetch,
            servfail=result.noting(plugin, "failures are always kept for 1 to 5 s"),
            keepttl=result.noting(plugin, "TTLs count down"),
            serve_stale=None,  # always on
        )

    @property
    def boundaries(self) -> list[str]:
        return [*self._zones, *self._disabled["success"], *self._disabled["denial"]]

    def bounds_of(self, zone: str) -> Bounds:
        def keeps(kind: str) -> bool:
            disabled = any(covers(each, zone) for each in self._disabled[kind])
            return any(covers(each, zone) for each in self._zones) and not disabled

        return Bounds(*(most * keeps(kind) for kind, most in self._bounds._asdict().items()))

    def _refine(self, option: Directive) -> None:
        if not 0 < len(option.values) < 4 or not all(map(str.isdecimal, option.values)):
            raise ValueError("it takes a capacity, and then a TTL and a least TTL")
        capacity, most, least = [*option.values, "", ""][:3]
        if int(capacity) > 2 * _DEFAULT_ENTRIES:
            self._result.note(option, "the capacity is --dns-cache-size, in MiB", "cache")
        if most:
            self._bounds = self._bounds._replace(**{option.name: _seconds(most)})
        if least and int(least):
            if option.name == "success" and "" in self._block.zones:
                self._result.set_flag("--dns-cache-min-ttl", least)
            else:
                self._result.note(option, "the least TTL is --dns-cache-min-ttl, for all", "cache")

    def _disable(self, option: Directive) -> None:
        if not option.values or option.values[0] not in self._disabled:
            raise ValueError("it takes success or denial, and then zones")
        self._disabled[option.values[0]] += zones_of(option.values[1:]) or [""]

    def _prefetch(self, option: Directive) -> None:
        if option.values[:1] != ["0"]:
            self._result.set_flag("--dns-cache-prefetch")


def _seconds(word: str) -> int:
    check_flag("--dns-cache-max-ttl", word)
    return int(word)
