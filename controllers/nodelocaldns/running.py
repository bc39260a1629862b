"""What the cache's present pods listen on, and how they keep a Corefile that fits. No I/O.

A pod loads a changed Corefile at once, but gets new addresses and a new health port only when it
is replaced. So such a change goes under new keys of the ConfigMap, which only new pods mount.
"""

import contextlib
import re
from collections.abc import Iterator, Mapping

import msgspec

from api.meta import Json, Model
from api.nodelocaldns import DEFAULT_HEALTH_PORT, parse_address
from controllers.nodelocaldns.corefile import CacheConfig
from controllers.nodelocaldns.scope import DaemonSet
from manager.kube.diff import digest_of

_COREFILE_KEY = re.compile(r"Corefile(?:-secondary)?(\.[0-9a-f]{8})?")


class _Mount(Model):
    name: str = ""
    mount_path: str = ""


class _Container(Model):
    command: tuple[str, ...] = ()
    args: tuple[str, ...] = ()
    volume_mounts: tuple[_Mount, ...] = ()

    @property
    def flags(self) -> dict[str, str]:
        words = " ".join((*self.command, *self.args))
        return dict(re.findall(r"(?<!\S)--?([a-z-]+)[ =]([^\s-]\S*)", words))


class _Item(Model):
    key: str = ""
    path: str = ""


class _Source(Model):
    name: str = ""
    items: tuple[_Item, ...] = ()


class _Volume(Model):
    name: str = ""
    config_map: _Source = msgspec.field(default_factory=_Source)


class CachePod(Model):
    """The part of a DaemonSet's template that decides how the caches in it run."""

    containers: tuple[_Container, ...] = ()
    volumes: tuple[_Volume, ...] = ()

    @property
    def caches(self) -> list[_Container]:
        return [each for each in self.containers if "localip" in each.flags]

    def corefiles(self, cache: _Container) -> list[_Source]:
        mounted = {
            it.name for it in cache.volume_mounts if it.mount_path.startswith("/etc/coredns")
        }
        return [volume.config_map for volume in self.volumes if volume.name in mounted]


def pod_of(spec: Json) -> CachePod:
    """Decodes a DaemonSet's pod. It is empty if a patch has given a field the wrong type."""
    with contextlib.suppress(msgspec.ValidationError, KeyError, TypeError):
        return msgspec.convert(spec["template"]["spec"], CachePod)
    return CachePod()


def addresses(present: DaemonSet | None) -> Iterator[str]:
    for cache in pod_of(present.spec).caches if present else ():
        for text in cache.flags["localip"].split(","):
            with contextlib.suppress(ValueError):
                yield parse_address(text)


def corefile_ending(settings: CacheConfig, present: DaemonSet | None) -> str:
    """What to add to the keys of the Corefiles that pods with these settings mount."""
    pod = pod_of(present.spec if present else {})
    wanted = [(",".join(each.addresses), str(each.health_port)) for each in settings.caches]
    found = [
        (each.flags["localip"], each.flags.get("health-port", str(DEFAULT_HEALTH_PORT)))
        for each in pod.caches
    ]
    if found and found != wanted:
        return f".{digest_of({'listening': wanted})[:8]}"
    keys = (it.key for cache in pod.caches for each in pod.corefiles(cache) for it in each.items)
    return next((key[1] or "" for key in map(_COREFILE_KEY.fullmatch, keys) if key), "")


def with_mounted_keys(data: Mapping[str, str], ending: str, kept: Mapping[str, str]) -> Json:
    """The ConfigMap's data. `kept` is what it holds while old pods run, and else empty."""
    old = {key: text for key, text in kept.items() if _COREFILE_KEY.fullmatch(key)}
    new = {key + ending: text for key, text in data.items() if _COREFILE_KEY.fullmatch(key)}
    return {**data, **old, **new}
