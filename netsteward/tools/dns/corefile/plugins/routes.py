"""Where each outside name goes, and for how long its answer is kept. No I/O.

Blocks, `forward` and `cache` all choose by zone. So the names fall into regions, each from one zone
that the Corefile names down to the next ones, and all names of a region are treated alike.
"""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field

from api.meta import Json
from netsteward.tools.dns.corefile.blocks import Block, Server
from netsteward.tools.dns.corefile.plugins import cluster, upstreams
from netsteward.tools.dns.corefile.plugins.answers import FAIL
from netsteward.tools.dns.corefile.plugins.caches import Bounds, Cache
from netsteward.tools.dns.corefile.plugins.upstreams import Upstreams
from netsteward.tools.dns.corefile.syntax import Directive, literal
from netsteward.tools.dns.corefile.translation import Translation, check_flag
from netsteward.tools.dns.corefile.zones import closest, covers, is_reverse, lineage, zones_of


@dataclass(eq=False)
class _Forward:
    plugin: Directive
    position: int
    excepted: list[str]
    upstreams: Upstreams | None = None
    fault: str = ""
    """Why there are no upstreams."""


@dataclass
class _Region:
    block: Block | None
    forward: _Forward | None
    bounds: Bounds | None
    """None in a block without a cache."""
    below: dict[str, "_Region"] = field(default_factory=dict, compare=False)

    @property
    def upstreams(self) -> Upstreams | None:
        return self.forward.upstreams if self.forward else None

    def descendants(self) -> Iterator["_Region"]:
        for region in self.below.values():
            yield region
            yield from region.descendants()


class Router:
    """Translates every block's `forward` and `cache` together."""

    def __init__(self, server: Server, result: Translation) -> None:
        self._server, self._result = server, result
        self._forwards: dict[tuple[Block, str], list[_Forward]] = {}
        self._caches: dict[Block, Cache] = {}
        self._bounds: Bounds | None = None
        for position, (plugin, block) in enumerate(server.directives("forward", "proxy")):
            with result.carrying(plugin, effect="its names go where they would without it"):
                self._read_forward(plugin, block, position)
        for plugin, block in server.directives("cache"):
            with result.carrying(plugin):
                self._caches[block] = Cache(plugin, block, result)

    def carry(self) -> None:
        root = self._regions()
        regions = [root, *root.descendants()]
        used = {region.forward for region in regions}
        for forward in (each for same in self._forwards.values() for each in same):
            if forward not in used:
                self._result.note(forward.plugin, "left out, since no query reaches it")
        self._bounds = self._set_cache_flags(regions)
        self._carry("", root, None, self._set_upstream_flags(root))

    def _read_forward(self, plugin: Directive, block: Block, position: int) -> None:
        # Of a range's reverse zones, CoreDNS takes only the first.
        source, *_ = zones_of(literal(plugin.arguments[:1]) or ["."])
        excepted = zones_of(word for option in plugin.named("except") for word in option.values)
        forward = _Forward(plugin, position, excepted)
        try:
            forward.upstreams = upstreams.read(plugin, block, self._result)
        except ValueError as error:
            forward.fault = str(error)
        self._forwards.setdefault((block, source), []).append(forward)
        if self._result.sources.corefile is None and plugin.file.endswith(".override"):
            reason = "give the Corefile too: a `forward .` before its import would take these names"
            self._result.note(plugin, reason)

    def _regions(self) -> _Region:
        zones = [zone for block in self._server.blocks for zone in block.zones]
        for (_, source), forwards in self._forwards.items():
            zones += [source, *(zone for each in forwards for zone in each.excepted)]
        zones += [zone for cache in self._caches.values() for zone in cache.boundaries]
        found = {"": self._region_of("")}
        for zone in sorted(dict.fromkeys(filter(None, zones)), key=lambda it: it.count(".")):
            above, region = found[closest(zone, found) or ""], self._region_of(zone)
            if region != above and region.block and region.block.gets(zone):
                found[zone] = above.below[zone] = region
        return found[""]

    def _region_of(self, zone: str) -> _Region:
        if (block := self._server.block_of(zone)) is None:
            return _Region(None, None, None)
        covering = (it for wider in lineage(zone) for it in self._forwards.get((block, wider), ()))
        willing = (it for it in covering if not any(covers(each, zone) for each in it.excepted))
        cache = self._caches.get(block)
        first = min(willing, key=lambda it: it.position, default=None)
        return _Region(block, first, cache.bounds_of(zone) if cache else None)

    def _set_cache_flags(self, regions: list[_Region]) -> Bounds | None:
        """Sets the cache's flags from the widest region that has one, and returns their bounds."""
        result = self._result
        bounds = next((it.bounds for it in regions if it.bounds and it.bounds.success), None)
        if bounds:
            result.set_flag("--dns-cache-max-ttl", str(bounds.success))
            if bounds.denial != bounds.success:
                result.set_flag("--dns-cache-max-denial-ttl", str(bounds.denial))
        elif result.domains:
            result.set_flag("--dns-cache-size", "0")
            return Bounds(0, 0)
        for region in regions:
            if region.block and region.upstreams and not region.block.named("cache"):
                reason = "it has no cache, but netsteward keeps answers up to --dns-cache-max-ttl"
                result.note(region.block.directive, f"{reason}; a rule's maxTTL: 0 ends that")
        return bounds

    def _set_upstream_flags(self, root: _Region) -> Upstreams | None:
        """Sets the flags of the default upstreams, and returns those upstreams."""
        result, chosen = self._result, root.forward
        if root.upstreams and not root.upstreams.has_file:
            # A rule can hold the root's addresses, but only the flags can name a file.
            below = (
                it.forward for it in root.descendants() if it.upstreams and it.upstreams.has_file
            )
            chosen = next(below, chosen)
        if chosen and chosen.upstreams:
            usual = chosen.upstreams.for_flags()
            try:
                for flag, value in usual.flags().items():
                    check_flag(flag, value)
                result.flags |= usual.flags()
                return usual
            except ValueError as error:
                chosen.upstreams, chosen.fault = None, str(error)
        if chosen or result.domains:
            result.set_flag("--dns-upstreams", "none")
        if result.domains and not chosen:
            reason = "no `forward .` takes outside names, so they are REFUSED"
            result.note(self._server.blocks[0].directive, reason)
        return None

    def _carry(
        self, zone: str, region: _Region, above: _Region | None, usual: Upstreams | None
    ) -> None:
        """Translates a region and those below. `usual` is where flags and stub domains send it."""
        result, forward = self._result, region.forward
        if forward and region.block:
            try:
                usual = self._forward(zone, region, above, usual)
            except ValueError as error:
                result.lose(forward.plugin, str(error), effect=self._without(zone))
                if zone and not self._own_zone_over(zone):
                    self._deny(zone, region, region.block)
        elif above and region.block and (above.forward or above.block is not region.block):
            self._deny(zone, region, region.block)
        for narrower, child in region.below.items():
            self._carry(narrower, child, region, usual)

    def _forward(
        self, zone: str, region: _Region, above: _Region | None, usual: Upstreams | None
    ) -> Upstreams | None:
        block, forward = region.block, region.forward
        assert block and forward
        wanted = forward.upstreams
        if wanted is None:
            raise ValueError(forward.fault)
        if ours := self._own_zone_over(zone):
            advice = ": narrow --dns-reverse-cidrs" if is_reverse(ours) else ""
            raise ValueError(f"{ours} is never forwarded{advice}")
        # Below a stub domain there would be no way back to the default upstreams.
        needs_default = any(it.upstreams and it.upstreams.has_file for it in region.descendants())
        is_new = above and (above.forward is not forward or wanted != usual)
        if is_new and wanted.is_plain and not needs_default:
            with contextlib.suppress(ValueError):  # a rule has other limits
                self._result.add_stub(zone, list(wanted.servers))
                usual = wanted
        # In CoreDNS a longer zone wins, and so must a stub domain that is added later.
        action: Json = {} if wanted == usual else wanted.action() | {"exceptStubDomains": True}
        if region.bounds and region.bounds != self._bounds:
            action |= {"maxTTL": region.bounds.success, "maxDenialTTL": region.bounds.denial}
        for scope in block.scopes([zone], but=region.below) if action else ():
            self._result.add_rule(forward.plugin, scope, {"forward": action})
        return usual

    def _deny(self, zone: str, region: _Region, block: Block) -> None:
        """Keeps the names that no plugin answers from the upstreams, since CoreDNS fails them."""
        result = self._result
        zones = (cluster.zones_of_kubernetes(each, block) for each in block.named("kubernetes"))
        with result.carrying(block.directive, effect=f"names within {zone} are forwarded"):
            if closest(zone, result.own_domains) is not None:  # a rule would hide its names
                if closest(zone, result.fallthrough) is not None:
                    raise ValueError(f"{zone} cannot be kept from falling through")
            elif not is_reverse(zone) or not any(covers(it, zone) for each in zones for it in each):
                for scope in block.scopes([zone], but=region.below):
                    result.add_rule(block.directive, scope, FAIL)
            elif region.below:
                raise ValueError(f"only a part of {zone} is forwarded")
            else:  # a rule would hide the cluster's own PTR records
                cluster.claim_reverse([zone], result)
                reason = f"unknown names within {zone} get NXDOMAIN, and are still not forwarded"
                result.note(block.directive, reason)

    def _own_zone_over(self, zone: str) -> str | None:
        return closest(zone, self._result.closed_zones)

    def _without(self, zone: str) -> str:
        if not zone:
            is_refused = self._result.flags.get("--dns-upstreams") == "none"
            return f"its outside names {'are REFUSED' if is_refused else 'go to --dns-upstreams'}"
        if self._own_zone_over(zone):
            return f"only the cluster answers within {zone}"
        return f"names within {zone} get SERVFAIL"
