"""Whether the cache can pass each pod's address on to cluster DNS, and for which zones. No I/O."""

import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime

from api.kind import DAEMON_SET, SERVICE
from api.meta import Json
from api.nodelocaldns import LOAD_TIME
from controllers.nodelocaldns.corefile import CacheConfig, cluster_zones, to_cluster
from controllers.nodelocaldns.discovery import addresses_of
from controllers.nodelocaldns.manifests import Target
from controllers.nodelocaldns.patches import Patched
from controllers.nodelocaldns.routes import EVERYTHING, is_within_any
from controllers.nodelocaldns.running import caches_of
from controllers.nodelocaldns.scope import NAME, UPSTREAM, Service
from manager.runtime.plan import Outcome, Progressing

_OLDEST_IMAGE = 1, 23
"""In some older ones, a rewrite changes the pod's own query, which can show the pod the key."""
_VERSION = re.compile(r":v?(\d+)\.(\d+)\.[^/]*$")
_INPUT_FLAGS = "conf", "corefile", "basecorefile", "upstreamsvc"
_FROM_THE_START = datetime.fromtimestamp(0, UTC)


def why_not_pass(
    settings: CacheConfig, service: Service | None, served_by_us: bool, other_server: str | None
) -> str:
    """Why the cache must not pass addresses on. Another server would send them to its upstreams."""
    if other_server:
        return f"the pod {other_server} serves cluster DNS, and is not netsteward"
    if not (served_by_us and (settings.intercepts or settings.cluster_ip in addresses_of(service))):
        return f"netsteward is not known to be the server at {settings.cluster_ip}"
    version = _VERSION.search(settings.image)
    if version and tuple(map(int, version.groups())) < _OLDEST_IMAGE:
        return f"its image is older than {'.'.join(map(str, _OLDEST_IMAGE))}"
    return ""


def why_rerouted(generated: Mapping[Target, Json], patched: Mapping[Target, Patched]) -> str:
    """Names the patches by which the pods read another Corefile, or ask other servers."""
    upstream, pods = patched[SERVICE, UPSTREAM], patched[DAEMON_SET, NAME]
    if upstream.body["spec"].get("selector") != generated[SERVICE, UPSTREAM]["spec"]["selector"]:
        return f"{', '.join(upstream.by)} gives {UPSTREAM} other servers"
    if _inputs(pods.body) != _inputs(generated[DAEMON_SET, NAME]):
        return f"{', '.join(pods.by)} gives the pods another Corefile or upstream"
    return ""


def _inputs(daemon_set: Json) -> list[object]:
    caches = caches_of(daemon_set["spec"])
    return [(each.corefiles, *map(each.flags.get, _INPUT_FLAGS)) for each in caches]


def why_left_out(settings: CacheConfig, data: Mapping[str, str]) -> str:
    """Names what a patch has taken from a zone that must go to cluster DNS, or one below it."""
    zones = cluster_zones(settings)
    for cache in settings.caches:
        key = f"Corefile{cache.suffix}"
        blocks = dict.fromkeys(zones, "") | dict(_blocks(data.get(key, "")))
        for zone, block in blocks.items():
            if zone in settings.routes.stubs or not is_within_any(zone, zones):
                continue
            for lines in to_cluster(cache, zone):
                if f" {(words := ' '.join(map(str.strip, lines)))} " not in block:
                    shown = words.replace(settings.key, "KEY")
                    return f"a patch leaves `{shown}` out of the zone {zone} in its {key}"
    return ""


def _blocks(corefile: str) -> Iterator[tuple[str, str]]:
    """Each zone, with the words of its block between single spaces."""
    for block in re.sub("#.*", "", corefile).split("\n}"):
        keys, _, body = block.partition("{")
        words = f" {' '.join(body.split())} "
        for key in keys.split():
            zone = key.lower().removeprefix("dns://").removesuffix(":53").removesuffix(".")
            yield zone or EVERYTHING, words


def loaded_by(
    settings: CacheConfig, before: Mapping[str, datetime], now: datetime, rollout: Outcome | None
) -> dict[str, datetime]:
    """The time from which all pods pass the address, for each zone that goes to cluster DNS whole.

    `rollout` is None while there is no DaemonSet.
    """
    found = {}
    for zone in cluster_zones(settings):
        if zone == EVERYTHING and settings.routes.stubs:
            continue
        if times := [time for outer, time in before.items() if is_within_any(zone, [outer])]:
            found[zone] = min(times)
        elif rollout is None or rollout.reason == "NoNodes":  # each pod will start with it
            found[zone] = _FROM_THE_START
        elif not isinstance(rollout, Progressing):
            found[zone] = now.replace(microsecond=0) + LOAD_TIME
    return found
