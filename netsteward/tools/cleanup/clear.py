"""Clears what `remains` finds."""

import asyncio
import contextlib
from collections.abc import Sequence

import tenacity

from api.kind import DAEMON_SET, LEASE, POD, Kind
from api.meta import Key, Object, show_key
from api.nodelocaldns import NODE_LOCAL_DNS
from controllers.nodelocaldns.advice import IN_USE
from manager.kube.client import Client, path_of
from manager.kube.errors import Conflict, NotFound
from manager.kube.watch import Watch
from netsteward.install import cleanup
from netsteward.process.roles import RunSettings
from netsteward.tools.cleanup.remains import (
    AGENT,
    FINALIZERS,
    Remains,
    remains,
    rest_of_install,
    running_parts,
)
from netsteward.tools.cleanup.settings import CleanupSettings
from netsteward.tools.shared import output
from netsteward.tools.shared.arguments import container_of
from netsteward.tools.shared.cluster import read_all, read_existing, read_one
from netsteward.tools.shared.installed import find_manager
from netsteward.tools.shared.objects import CustomObject, Lease, Pod, Workload

_AT_ONCE = 16
_ATTEMPTS = 5


async def find(client: Client, given: CleanupSettings) -> tuple[list[Remains], str | None]:
    """Finds what the given parts have left, and the image with which to clear the nodes."""
    manager = await find_manager(client, given)
    outside = manager.workload is None and await _is_lease_renewed(client, manager.flags)
    running = await running_parts(client, manager.flags, outside)
    asked = set(given.parts)
    if running and given.all:
        output.fail(f"--all needs the pods gone first, but these run: {', '.join(sorted(running))}")
    if busy := sorted(asked & running):
        output.fail(f"{busy[0]} still runs, and cleans up by itself when you delete its resources")
    found = [
        each
        async for each in remains(client, manager.flags, running)
        if not asked or each.part in asked or (each.part == AGENT and "firewall" in asked)
    ]
    if AGENT in asked and not any(each.part == AGENT for each in found):
        found.insert(
            0, Remains(AGENT, "no NodeFirewall tells of rules, but any node may have some", [])
        )
    if "nodelocaldns" not in asked:
        await _refuse_caches_in_use(client, found)
    if given.all and (rest := await rest_of_install(client, manager.flags, found)):
        found.append(rest)
    ours = container_of(manager.workload, "run") if manager.workload else None
    return found, given.image or (ours.image if ours else None)


async def sweep_nodes(client: Client, image: str, flags: CleanupSettings) -> None:
    """Removes the rules from every node, or else ends the command and so keeps their record."""
    key = flags.namespace, cleanup.NAME
    await client.apply(DAEMON_SET, cleanup.daemon_set(image, key[0], flags.image_pull_secrets))
    try:
        async with asyncio.timeout(flags.timeout):
            nodes = await _swept(client, key)
    except TimeoutError:
        output.fail(
            f"these nodes are not cleared yet: {', '.join(await _unswept(client, key[0]))}. Try "
            "again; or run `nft delete table inet netsteward` on them, and add --skip-nodes"
        )
    finally:
        await client.request("DELETE", path_of(DAEMON_SET, *key))
    output.line(f"Nodes cleared: {nodes}")


async def clear(client: Client, left: Remains) -> None:
    """Deletes the objects. Kubernetes' garbage collector then removes what they own."""
    remaining = iter([(it, True) for it in left.objects] + [(it, False) for it in left.held])

    async def work() -> None:
        for (kind, metadata), delete in remaining:
            with contextlib.suppress(NotFound):
                if delete:
                    await client.request("DELETE", path_of(kind, *metadata.key))
                await _remove_finalizers(client, kind, metadata.key)

    await asyncio.gather(*(work() for _ in range(_AT_ONCE)))


async def _refuse_caches_in_use(client: Client, found: Sequence[Remains]) -> None:
    """Ends the command if it would delete a node cache that may be the pods' only resolver."""
    for kind, metadata in (each for left in found for each in left.objects):
        if kind == NODE_LOCAL_DNS:
            cache = await read_existing(client, kind, metadata.key, CustomObject)
            use = cache.status.condition(IN_USE)
            if use and (use.status == "Unknown" or use.reason == "KubeletConfigured"):
                output.fail(
                    f"kubelets may point at the cache {show_key(metadata.key)}: point them back, "
                    "restart their pods, and run `netsteward cleanup nodelocaldns`"
                )


async def _is_lease_renewed(client: Client, flags: RunSettings) -> bool:
    """Whether a leader still runs. One that lost its rights could not give the Lease up."""
    watch = Watch(LEASE, Lease, *flags.lease)
    first = await read_one(client, watch)
    if first is None or not first.spec.holder_identity:
        return False
    output.line(f"Checking whether {first.spec.holder_identity} still leads", err=True)
    for _ in range(first.spec.lease_duration_seconds):
        await asyncio.sleep(1)
        if (later := await read_one(client, watch)) != first:
            return bool(later and later.spec.holder_identity)
    return False


@tenacity.retry(
    retry=tenacity.retry_if_exception_type(Conflict),
    stop=tenacity.stop_after_attempt(_ATTEMPTS),
    reraise=True,
)
async def _remove_finalizers(client: Client, kind: Kind, key: Key) -> None:
    held = (await read_existing(client, kind, key, Object)).metadata
    others = [each for each in held.finalizers if not each.startswith(FINALIZERS)]
    if len(others) < len(held.finalizers):
        change = {"metadata": {"resourceVersion": held.resource_version, "finalizers": others}}
        headers = {"Content-Type": "application/merge-patch+json"}
        await client.request("PATCH", path_of(kind, *key), change, headers)


@tenacity.retry(
    retry=tenacity.retry_if_result(lambda it: it is None), wait=tenacity.wait_fixed(0.5)
)
async def _swept(client: Client, key: Key) -> int | None:
    """Returns the number of nodes, once all are cleared."""
    found = await read_existing(client, DAEMON_SET, key, Workload)
    seen = found.status.observed_generation == found.metadata.generation
    nodes = found.status.desired_number_scheduled
    return nodes if seen and found.status.number_ready == nodes else None


async def _unswept(client: Client, namespace: str) -> list[str]:
    [label] = map("=".join, cleanup.LABELS.items())
    pods = await read_all(client, Watch(POD, Pod, namespace, labels=label))
    waiting = [pod for pod in pods if pod.status.phase != "Running"]
    names = sorted({pod.spec.node_name or "one whose pod is not scheduled" for pod in waiting})
    return names or [f"all, for no pod was admitted in {namespace}"]
