"""Brings one owner's children in line with a plan: diff, apply, prune."""

import asyncio
import contextlib
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import msgspec

from api.kind import Kind
from api.meta import Json, Key, Object, ObjectMeta, OwnerReference, show_key
from manager.kube.client import Client
from manager.kube.diff import DIGEST, digest_of, is_current
from manager.kube.errors import Conflict, Forbidden, Invalid, KubeError, NotFound
from manager.kube.informer import Informer
from manager.kube.store import controller_uid
from manager.kube.watch import Watch
from manager.pacing import Pacer
from manager.runtime.plan import Child, Keep

CONCURRENCY = 8
"""Writes in flight for one owner. Each has its own, so a large one starves no other."""
_GIVE_UP_AFTER = 32  # failures in one batch, not counting the first refusal of each child
# No object has this version, and the server ignores it when an apply creates: so, "create only".
_MUST_BE_ABSENT = "1"

_ChildKey = tuple[Kind, Key]
_Job = tuple[_ChildKey, str]
"""A child, and the digest of what to write there; no digest, to delete it."""
_Writes = dict[_Job, Callable[[], Awaitable[None]]]


class NameTaken(KubeError):
    """An object that is not ours has a child's name."""


class ChildErrors(Exception):
    def __init__(self, errors: Sequence[KubeError]) -> None:
        first = min(map(str, errors))  # stable, so that a retry does not rewrite the status
        super().__init__(first + (f" (and {len(errors) - 1} more)" if len(errors) > 1 else ""))
        self.errors = errors


@dataclass(frozen=True)
class _Wanted:
    child: Child
    body: Json
    digest: str

    def at(self, stored: Object) -> tuple[str, str, bool]:
        return stored.metadata.resource_version, self.digest, self.child.replace_spec


class Children:
    """Writes one owner's children, and remembers those that need no second look."""

    def __init__(
        self,
        client: Client,
        informers: Mapping[Watch[Any], Informer[Any]],
        kind: Kind,
        owner: ObjectMeta,
    ) -> None:
        self._client = client
        self._informers = informers
        self.reference = OwnerReference(
            kind.api_version, kind.name, owner.name, owner.uid, True, block_owner_deletion=True
        )
        # The version at which each child was found, or made, current. This also ends a dispute
        # with a server that stores something other than what we sent.
        self._settled: dict[_ChildKey, tuple[str, str, bool]] = {}
        self._taken: set[_ChildKey] = set()
        self._refused: dict[_Job, KubeError] = {}  # the longest ago first
        self._changes: Counter[tuple[str, str]] = Counter()

    def existing(self) -> Iterator[tuple[Watch[Any], Object]]:
        for watch, informer in self._informers.items():
            for item in informer.store.by(controller_uid, self.reference.uid):
                yield watch, item

    async def converge(
        self, stages: Sequence[Iterable[Child | Keep]], announce: Callable[[int], Awaitable[None]]
    ) -> None:
        """Applies the stages in order, then prunes. `announce` hears the size of each batch.

        A child that cannot be written holds up the later stages. In the last, it holds up nothing.
        """
        wanted: set[_ChildKey] = set()
        pacer = Pacer()
        earlier, self._refused = self._refused, {}
        for stage in stages:
            if self._refused:
                raise ChildErrors(list(self._refused.values()))
            writes: _Writes = {}
            for child in stage:
                address = child.watch.kind, child.key
                wanted.add(address)
                if isinstance(child, Keep):
                    self._settled.pop(address, None)
                else:
                    body = self._complete(child)
                    desired = _Wanted(child, body, digest_of(body))
                    if not self._is_settled(desired):
                        writes[address, desired.digest] = partial(self._apply, desired)
                await pacer.pace()
            await announce(len(writes))
            await self._run(writes, earlier)

        deletions: _Writes = {}
        for watch, item in self.existing():
            address = watch.kind, item.metadata.key
            if address not in wanted and not item.metadata.deletion_timestamp:
                deletions[address, ""] = partial(self._delete, watch, item.metadata)
            await pacer.pace()
        for address in self._settled.keys() - wanted:
            del self._settled[address]
        self._taken &= wanted
        await announce(len(deletions))
        await self._run(deletions, earlier)
        if self._refused:
            raise ChildErrors(list(self._refused.values()))

    def take_summary(self) -> str:
        """What was written since the last call, such as `applied 3 NodeFirewall`."""
        changes, self._changes = self._changes, Counter()
        return ", ".join(f"{verb} {count} {kind}" for (verb, kind), count in changes.items())

    def _complete(self, child: Child) -> Json:
        owners = [self.reference, *child.body["metadata"].get("ownerReferences", ())]
        metadata = child.body["metadata"] | {"ownerReferences": owners}
        return child.watch.kind.type_meta | child.body | {"metadata": metadata}

    def _is_settled(self, wanted: _Wanted) -> bool:
        child = wanted.child
        cached: Object | None = self._informers[child.watch].store.get(child.key)
        if cached is None:
            return False
        address = child.watch.kind, child.key
        state = wanted.at(cached)
        if self._settled.get(address) != state:
            if child.replace_spec or not is_current(cached, wanted.body, wanted.digest):
                return False
            self._settled[address] = state
        return True

    async def _apply(self, wanted: _Wanted) -> None:
        child = wanted.child
        address = child.watch.kind, child.key
        current: Object | None = self._informers[child.watch].store.get(child.key)
        if current is None and address in self._taken:
            current = await self._fetch(child)
        try:
            await self._write(wanted, current)
        except Conflict:
            if child.based_on == "":
                await self._bring_into_cache(child)
            if current is not None or child.based_on is not None:
                raise
            # It exists outside our cache: a stranger's, or ours with its labels removed.
            await self._write(wanted, await self._fetch(child))

    async def _bring_into_cache(self, child: Child) -> None:
        """Labels an object that the plan took for absent, so that the next plan can read it."""
        if found := await self._fetch(child):
            self._claim(child, found.metadata)
            labels = child.body["metadata"].get("labels", {})
            reply = await self._client.label(child.watch.kind, found.metadata, labels)
            await self._informers[child.watch].absorb(reply)

    async def _fetch(self, child: Child) -> Object | None:
        try:
            reply = await self._client.get(child.watch.kind, child.key)
        except NotFound:
            return None
        return msgspec.json.decode(reply, type=Object)

    async def _write(self, wanted: _Wanted, current: Object | None) -> None:
        child, kind = wanted.child, wanted.child.watch.kind
        metadata = dict(wanted.body["metadata"])
        metadata["annotations"] = metadata.get("annotations", {}) | {DIGEST: wanted.digest}
        if current is None:
            if child.based_on:
                raise Conflict(409, f"{kind.name} {show_key(child.key)} was deleted meanwhile")
            metadata["resourceVersion"] = _MUST_BE_ABSENT
        else:
            self._claim(child, current.metadata)
            metadata["uid"] = current.metadata.uid
            if child.based_on is not None:
                metadata["resourceVersion"] = child.based_on or _MUST_BE_ABSENT
        replaced = None
        try:
            if child.replace_spec and current is not None:
                reply = await self._client.replace_spec(kind, current.metadata, wanted.body["spec"])
                replaced = _spec_of(reply)
            reply = await self._client.apply(kind, wanted.body | {"metadata": metadata})
        except Invalid as error:
            if child.origin:
                raise Invalid(error.code, f"{child.origin}: {error}") from error
            raise
        self._taken.discard((kind, child.key))
        self._changes["applied", kind.name] += 1
        stored = await self._informers[child.watch].absorb(reply)
        if replaced and replaced != _spec_of(reply):  # an apply keeps what was added in between
            raise Conflict(409, f"{kind.name} {show_key(child.key)} was edited meanwhile")
        if stored:
            self._settled[kind, child.key] = wanted.at(stored)

    def _claim(self, child: Child, found: ObjectMeta) -> None:
        """Raises NameTaken unless we, or an earlier owner of this name, made the object."""
        ours, owner = self.reference, found.controller
        if owner is None and (child.adopt or DIGEST in found.annotations):
            return
        if owner is not None and (owner.kind, owner.name) == (ours.kind, ours.name):
            return
        self._taken.add((child.watch.kind, child.key))
        whose = f"belongs to {owner.kind} {owner.name}" if owner else "was not made by netsteward"
        raise NameTaken(
            f"{child.watch.kind.name} {show_key(child.key)} exists and {whose}: "
            f"delete it, or give this {ours.kind} another name"
        )

    async def _delete(self, watch: Watch[Any], seen: ObjectMeta) -> None:
        with contextlib.suppress(NotFound):
            if await self._client.delete(watch.kind, seen):
                self._informers[watch].forget(seen)
            self._changes["deleted", watch.kind.name] += 1

    async def _run(self, writes: _Writes, earlier: Mapping[_Job, KubeError]) -> None:
        """Makes every write that can be made, so that refused children hold up no other.

        A write that was refused `earlier` comes last, and only a few of those are tried each time.
        """
        refused = {job: why for job, why in earlier.items() if job in writes}
        remaining = iter([*(job for job in writes if job not in refused), *refused])
        setbacks = 0

        async def work() -> None:
            nonlocal setbacks
            for job in remaining:
                refused_before = refused.pop(job, None) is not None
                try:
                    await writes[job]()
                except KubeError as error:
                    refused[job] = _bare(error)
                    if refused_before or not isinstance(error, Forbidden | Invalid | NameTaken):
                        setbacks += 1
                if setbacks >= _GIVE_UP_AFTER:
                    return

        async with asyncio.TaskGroup() as workers:
            for _ in range(min(CONCURRENCY, len(writes))):
                workers.create_task(work())
        self._refused |= refused


def _spec_of(reply: bytes) -> object:
    return msgspec.json.decode(reply)["spec"]


def _bare(error: KubeError) -> KubeError:
    """Drops an error's frames, which hold the body that was sent."""
    error.__context__ = error.__cause__ = None
    return error.with_traceback(None)
