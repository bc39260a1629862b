"""Publishes the Services of one domain with their slices, touching only what changed. No I/O.

Work that can be long is a generator, which yields where queries may be answered in between.
"""

from collections.abc import Generator, Sequence
from typing import Any, NamedTuple

import msgspec

from api.meta import Key
from api.names import CLUSTERSET
from controllers.dns.settings import DnsSettings
from controllers.dns.watches import POD_SLICES, SERVICES, SLICES, Service, Slice, service_of
from controllers.dns.zone.imports import IMPORTED_SLICES, IMPORTS
from controllers.dns.zone.records import TOO_MANY_SRV, Group, Records, alias_warning, srv_fits
from dataplane.dns.message.records import Record
from dataplane.dns.zone.authority import Authority
from manager.kube.store import Store
from manager.kube.watch import Watch

Steps = Generator[None, None, None]

_AT_ONCE = 500  # records that one step may change


class Source(NamedTuple):
    """Where the names of one domain come from."""

    records: Records
    specification: str
    services: Watch[Any]
    slices: Sequence[Watch[Any]]


def sources(settings: DnsSettings) -> list[Source]:
    """The cluster domain's source, and then that of the imported Services if they are served."""
    reads_all = settings.dns_endpoint_pod_names or settings.dns_ignore_empty_services
    records = Records(settings.cluster_domain, settings, settings.dns_load_balancer_domains)
    found = [Source(records, "1.1.0", SERVICES, [POD_SLICES] if reads_all else SLICES)]
    if settings.dns_multicluster:
        found.append(Source(Records(CLUSTERSET, settings, ()), "1.0.0", IMPORTS, [IMPORTED_SLICES]))
    return found


class _Published(msgspec.Struct, gc=False):
    """What a Service's records were made from, and so can be made from again to remove them."""

    service: Service | None
    slices: dict[tuple[int, str], Slice]
    has_srv: bool = True
    is_hidden: bool = False


_NOTHING = _Published(None, {})


class ServicePublisher:
    def __init__(self, source: Source, authority: Authority, hides_empty: bool) -> None:
        self.source = source
        self._records = source.records
        self.authority = authority
        self._hides_empty = hides_empty
        self._published: dict[Key, _Published] = {}
        authority.update(source.records.fixed(source.specification), ())

    def reads_slices(self, service: Service | None) -> bool:
        """Whether the Service's records depend on its slices."""
        if service is None or service.is_alias:
            return False
        return self._hides_empty or bool(self._records.groups_of(service))

    def publish(
        self, key: Key, service: Service | None, stores: Sequence[Store[Slice]], now: float
    ) -> Steps:
        """Publishes a Service with its slices as they are now. If it fails, the old ones stay."""
        records, slices = self._records, {}
        if self.reads_slices(service):
            for position, store in enumerate(stores):
                for item in store.by(service_of, key):
                    slices[position, item.metadata.name] = item
        members = (member for item in slices.values() for member in records.members(item))
        is_hidden = self._hides_empty and not any(members)
        has_srv = not (service and service.is_headless) or srv_fits(slices.values())
        new = _Published(service, slices or _NOTHING.slices, has_srv, is_hidden)
        old = self._published.get(key, _NOTHING)
        added, removed = (records.of_service(it.service, it.is_hidden) for it in (new, old))
        if new.slices or old.slices:
            come, gone = records.groups_of(service), records.groups_of(old.service)
            for group in dict.fromkeys((*come, *gone)):
                after = new if group in come else _NOTHING
                before = old if group in gone else _NOTHING
                yield from self._compare(group, after, before, added, removed)
        self._published[key] = new
        if service is None:
            del self._published[key]
        yield from self._change(added, removed, now)

    def warning(self, key: Key) -> str | None:
        """What the owner of a published Service should know."""
        published = self._published.get(key, _NOTHING)
        if not published.has_srv:
            return TOO_MANY_SRV
        return alias_warning(published.service) if published.service else None

    def _compare(
        self,
        group: Group,
        new: _Published,
        old: _Published,
        added: list[Record],
        removed: list[Record],
    ) -> Steps:
        """Collects the records of the endpoints that came and went."""
        records = self._records
        for source in new.slices | old.slices:
            after, before = new.slices.get(source), old.slices.get(source)
            if after is before and new.has_srv == old.has_srv:
                continue
            come, gone = set(records.members(after)), set(records.members(before))
            for collected, changed in ((added, come - gone), (removed, gone - come)):
                for member in changed:
                    collected += records.of_member(group, member)
                    yield
            if group.is_headless:
                added += records.srv_of_slice(group.name, after if new.has_srv else None)
                removed += records.srv_of_slice(group.name, before if old.has_srv else None)
            yield

    def _change(self, added: list[Record], removed: list[Record], now: float) -> Steps:
        """Makes a small change at once. A large one adds first, so no lasting name is denied."""
        while len(added) > _AT_ONCE:
            self.authority.update(added[-_AT_ONCE:], (), now)
            del added[-_AT_ONCE:]
            yield
        self.authority.update(added, removed[:_AT_ONCE], now)
        for start in range(_AT_ONCE, len(removed), _AT_ONCE):
            yield
            self.authority.update((), removed[start : start + _AT_ONCE], now)
