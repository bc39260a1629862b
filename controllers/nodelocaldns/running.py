"""What the cache's present pods listen on, and how they keep a Corefile that fits. No I/O.

A pod loads a changed Corefile at once, but gets new addresses and a new health port only when it
is replaced. So such a change goes under new keys of the ConfigMap, which only new pods mount.
"""

import contextlib
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from api.meta import Json
from api.nodelocaldns import DEFAULT_HEALTH_PORT, parse_address
from controllers.nodelocaldns.corefile import CacheConfig
from controllers.nodelocaldns.scope import DaemonSet
from manager.kube.diff import digest_of

_COREFILE_KEY = re.compile(r"Corefile(?:-secondary)?(\.[0-9a-f]{8})?")


class Cache(NamedTuple):
    """A container that runs the cache."""

    flags: dict[str, str]
    corefiles: list[tuple[str, str, str]]
    """The ConfigMap, key and path of each file that it mounts as its Corefile."""


def caches_of(daemon_set_spec: Json) -> list[Cache]:
    """The caches in a pod. None, if a patch has given a field a type that the API refuses."""
    with contextlib.suppress(AttributeError, KeyError, TypeError):
        pod = daemon_set_spec["template"]["spec"]
        found = (_cache(each, pod.get("volumes", ())) for each in pod["containers"])
        return [each for each in found if "localip" in each.flags]
    return []


def _cache(container: Json, volumes: list[Json]) -> Cache:
    words = " ".join((*container.get("command", ()), *container.get("args", ())))
    mounts = container.get("volumeMounts", ())
    mounted = {it["name"] for it in mounts if it["mountPath"].startswith("/etc/coredns")}
    maps = (each.get("configMap", {}) for each in volumes if each["name"] in mounted)
    files = [
        (each.get("name", ""), item.get("key", ""), item.get("path", ""))
        for each in maps
        for item in each.get("items") or [{}]
    ]
    return Cache(dict(re.findall(r"(?<!\S)--?([a-z-]+)[ =]([^\s-]\S*)", words)), files)


def addresses(present: DaemonSet | None) -> Iterator[str]:
    for cache in caches_of(present.spec) if present else ():
        for text in cache.flags["localip"].split(","):
            with contextlib.suppress(ValueError):
                yield parse_address(text)


def corefile_ending(settings: CacheConfig, present: DaemonSet | None) -> str:
    """What to add to the keys of the Corefiles that pods with these settings mount."""
    caches = caches_of(present.spec if present else {})
    wanted = [(",".join(each.addresses), str(each.health_port)) for each in settings.caches]
    found = [
        (each.flags["localip"], each.flags.get("health-port", str(DEFAULT_HEALTH_PORT)))
        for each in caches
    ]
    if found and found != wanted:
        return f".{digest_of({'listening': wanted})[:8]}"
    keys = (key for cache in caches for _, key, _ in cache.corefiles)
    return next((key[1] or "" for key in map(_COREFILE_KEY.fullmatch, keys) if key), "")


def with_mounted_keys(data: Mapping[str, str], ending: str, kept: Mapping[str, str]) -> Json:
    """The ConfigMap's data. `kept` is what it holds while old pods run, and else empty."""
    old = {key: text for key, text in kept.items() if _COREFILE_KEY.fullmatch(key)}
    new = {key + ending: text for key, text in data.items() if _COREFILE_KEY.fullmatch(key)}
    return {**data, **old, **new}
