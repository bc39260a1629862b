"""Requests to the API server, with deadlines, as bytes for msgspec to decode."""

import asyncio
import contextlib
import re
from collections.abc import AsyncGenerator, Iterator, Mapping
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

import aiohttp
import msgspec
import tenacity
from prometheus_client import Counter

from api.kind import Kind
from api.meta import Json, Key, Model, ObjectMeta
from manager.kube.connection import Connection
from manager.kube.diff import FIELD_MANAGER
from manager.kube.errors import (
    ApiError,
    ReplyTooLarge,
    Throttled,
    Unauthorized,
    Unreachable,
    api_error,
)
from manager.kube.fence import Fence
from manager.kube.watch import Watch

REQUEST_TIMEOUT = 30.0
_WATCH_GRACE = 5.0
_MAX_RETRY_AFTER = 30.0
_ATTEMPTS = 4
_JSON = "application/json"
# The charset makes the official client send our bytes as they are. Its own JSON escapes emoji as
# surrogate pairs, which the server's YAML parser refuses.
_APPLY = "application/apply-patch+yaml; charset=utf-8"
_UNSAFE_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufffe\uffff]")
# The body's fault, yet the server reports these as a 500.
_BAD_APPLY = ("failed to create typed patch object", "failed to convert new object")
# Reported as a bad body, yet the same body passes once the policy or webhook changes.
_DENIED_BY_POLICY = re.compile("denied (the )?request")

REQUESTS = Counter(
    "rest_client_requests", "Requests to the API server.", ["code", "method", "host"]
)


class _Failure(msgspec.Struct):
    message: str = ""


class _Deletion(Model):
    deletion_timestamp: str | None = None


class _DeleteReply(Model):
    """The object, or a Status."""

    metadata: _Deletion


class Client:
    """A client whose writes stop at its fence, if it has one."""

    def __init__(
        self,
        connection: Connection,
        fence: Fence | None = None,
        timeout: float = REQUEST_TIMEOUT,
        *,
        reserved: bool = False,
    ) -> None:
        """A `reserved` client has connections that no list or watch can take from it."""
        self._reserved = reserved
        self.connection = connection
        self.fence = fence or Fence()
        self._timeout = timeout

    async def get(self, kind: Kind, key: Key) -> bytes:
        return await self.request("GET", path_of(kind, *key), need=_need("get", kind, key[0]))

    async def create(self, kind: Kind, body: Json) -> bytes:
        namespace = body["metadata"].get("namespace", "")
        path = f"{path_of(kind, namespace)}?fieldManager={FIELD_MANAGER}"
        return await self.request("POST", path, body, need=_need("create", kind, namespace))

    async def update(self, kind: Kind, body: Json, subresource: str = "") -> bytes:
        """Replaces the object or its subresource, if the body's resourceVersion is current."""
        namespace, name = key_of(body)
        path = f"{path_of(kind, namespace, name, subresource)}?fieldManager={FIELD_MANAGER}"
        need = _need("update", kind, namespace, subresource)
        return await self.request("PUT", path, body, need=need)

    async def apply(self, kind: Kind, body: Json) -> bytes:
        """Server-side apply, taking over any field that another manager holds."""
        namespace, name = key_of(body)
        path = f"{path_of(kind, namespace, name)}?fieldManager={FIELD_MANAGER}&force=true"
        text = msgspec.json.encode(body).decode()
        escaped = _UNSAFE_IN_YAML.sub(lambda found: f"\\u{ord(found[0]):04x}", text).encode()
        need = _need("patch and create", kind, namespace)
        return await self.request("PATCH", path, escaped, {"Content-Type": _APPLY}, need)

    async def replace_spec(self, kind: Kind, seen: ObjectMeta, spec: Json) -> bytes:
        """Replaces the whole spec, whoever manages its fields, if it is still the same object."""
        query = f"fieldManager={FIELD_MANAGER}&fieldValidation=Strict"
        steps: list[Json] = [
            {"op": "replace", "path": "/metadata/uid", "value": seen.uid},
            {"op": "replace", "path": "/spec", "value": spec},
        ]
        path = f"{path_of(kind, *seen.key)}?{query}"
        headers = {"Content-Type": "application/json-patch+json"}
        need = _need("patch", kind, seen.namespace)
        return await self.request("PATCH", path, steps, headers, need)

    async def label(self, kind: Kind, seen: ObjectMeta, labels: dict[str, str]) -> bytes:
        """Adds labels and changes nothing else, if it is still the same object."""
        return await self._merge(kind, seen.key, {"uid": seen.uid, "labels": labels})

    async def annotate(self, kind: Kind, key: Key, notes: Mapping[str, str | None]) -> bytes:
        """Sets these annotations, or removes those that are None, and changes nothing else."""
        return await self._merge(kind, key, {"annotations": dict(notes)})

    async def delete(self, kind: Kind, seen: ObjectMeta) -> bool:
        """Deletes the object if it is still the one that was seen. False if it lingers."""
        options = {
            "preconditions": {"uid": seen.uid, "resourceVersion": seen.resource_version},
            "propagationPolicy": "Background",
        }
        need = _need("delete", kind, seen.namespace)
        reply = await self.request("DELETE", path_of(kind, *seen.key), options, need=need)
        return not msgspec.json.decode(reply, type=_DeleteReply).metadata.deletion_timestamp

    async def list_page(
        self, watch: Watch[Any], continuation: str, limit: int, max_bytes: int = 0
    ) -> bytes:
        """Lists at most `limit` objects."""
        query = watch.selectors | {"limit": str(limit)}
        if continuation:
            query["continue"] = continuation
        return await self.request(
            "GET",
            f"{path_of(watch.kind, watch.namespace)}?{urlencode(query)}",
            headers=only_metadata(listed=True) if watch.metadata_only else {},
            need=_need("list", watch.kind, watch.namespace),
            max_bytes=max_bytes,
        )

    async def watch(self, watch: Watch[Any], since: str, seconds: int) -> AsyncGenerator[bytes]:
        """Yields an empty line once the watch is accepted, then each event's line.

        Bookmarks come at no promised interval. So the server is asked to end the watch after
        `seconds`, and a longer silence means that the connection is dead.
        """
        query = watch.selectors | {
            "watch": "true",
            "allowWatchBookmarks": "true",
            "resourceVersion": since,
            "timeoutSeconds": str(seconds),
        }
        path = f"{path_of(watch.kind, watch.namespace)}?{urlencode(query)}"
        headers = only_metadata(listed=False) if watch.metadata_only else {}
        idle = seconds + _WATCH_GRACE
        with self._transport_errors("GET"):
            async with asyncio.timeout(idle):
                need = _need("watch", watch.kind, watch.namespace)
                response = await self._send("GET", path, None, headers, need)
            async with response:
                yield b""
                partial: list[bytes] = []
                while True:
                    async with asyncio.timeout(idle):
                        chunk = await response.content.readany()
                    if not chunk:
                        return
                    *ends, rest = chunk.split(b"\n")
                    for end in ends:
                        line, partial = b"".join([*partial, end]), []
                        if line:
                            yield line
                    partial.append(rest)

    async def request(
        self,
        method: str,
        path: str,
        body: Json | list[Json] | bytes | None = None,
        headers: dict[str, str] | None = None,
        need: str = "",
        max_bytes: int = 0,
    ) -> bytes:
        """One request, sent again only where the server says that it did nothing."""
        payload = msgspec.to_builtins(body) if isinstance(body, dict | list) else body

        async def attempt() -> bytes:
            limit = self._timeout if method == "GET" else min(self._timeout, self.fence.remaining())
            with self._transport_errors(method):
                async with asyncio.timeout(limit):
                    response = await self._send(method, path, payload, headers or {}, need)
                    async with response:
                        return await _read(response, max_bytes)

        return await tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception_type(Throttled),
            wait=lambda state: retry_after(state) or 1.0,
            stop=tenacity.stop_after_attempt(_ATTEMPTS),
            reraise=True,
        )(attempt)

    async def _merge(self, kind: Kind, key: Key, metadata: Json) -> bytes:
        path = f"{path_of(kind, *key)}?fieldManager={FIELD_MANAGER}"
        headers = {"Content-Type": "application/merge-patch+json"}
        need = _need("patch", kind, key[0])
        return await self.request("PATCH", path, {"metadata": metadata}, headers, need)

    async def _send(
        self, method: str, path: str, body: Any, headers: dict[str, str], need: str
    ) -> aiohttp.ClientResponse:
        try:
            return await self._send_once(method, path, body, headers, need)
        except Unauthorized:
            await self.connection.reload()
            return await self._send_once(method, path, body, headers, need)

    async def _send_once(
        self, method: str, path: str, body: Any, headers: dict[str, str], need: str
    ) -> aiohttp.ClientResponse:
        if method != "GET":
            self.fence.remaining()
        # Inflating a large list would hold up the event loop, which also answers DNS.
        standard = {"Accept": _JSON, "Accept-Encoding": "identity", "User-Agent": FIELD_MANAGER}
        response = await self.connection.send(
            method, path, standard | headers, body, reserved=self._reserved
        )
        count_request(str(response.status), method, self.connection.server)
        if response.status < 300:
            return response
        async with response:
            raise _refusal(response, await response.read(), need)

    @contextlib.contextmanager
    def _transport_errors(self, method: str) -> Iterator[None]:
        try:
            yield
        except (aiohttp.ClientError, OSError) as error:
            server = self.connection.server
            count_request("<error>", method, server)
            cause = "no answer in time" if isinstance(error, TimeoutError) else _cause(error)
            raise Unreachable(f"cannot reach the API server at {server}: {cause}") from error


def path_of(kind: Kind, namespace: str = "", name: str = "", subresource: str = "") -> str:
    # A namespace belongs in the path: a paged list with a field selector on it can come back short.
    scope = ("namespaces", namespace) if namespace else ()
    parts = (quote(part, safe="") for part in (*scope, kind.plural, name, subresource) if part)
    return "/".join(("/apis" if kind.group else "/api", kind.api_version, *parts))


def key_of(body: Json) -> Key:
    return body["metadata"].get("namespace", ""), body["metadata"]["name"]


def count_request(code: str, method: str, server: str) -> None:
    REQUESTS.labels(code, method, urlsplit(server).netloc).inc()


def retry_after(state: tenacity.RetryCallState) -> float:
    """How long the server asked us to wait after the attempt that just failed."""
    error = state.outcome.exception() if state.outcome else None
    return error.retry_after if isinstance(error, ApiError) else 0.0


async def _read(response: aiohttp.ClientResponse, max_bytes: int) -> bytes:
    chunks, size = [], 0
    async for chunk in response.content.iter_any():
        chunks.append(chunk)
        size += len(chunk)
        if 0 < max_bytes < size:
            raise ReplyTooLarge(f"the reply is larger than {max_bytes} bytes")
    return b"".join(chunks)


def only_metadata(*, listed: bool) -> dict[str, str]:
    """The header that asks a list, or else a watch, for no more than the objects' metadata."""
    projection = "PartialObjectMetadataList" if listed else "PartialObjectMetadata"
    return {"Accept": f"{_JSON};as={projection};g=meta.k8s.io;v=v1,{_JSON}"}


def _need(verb: str, kind: Kind, namespace: str, subresource: str = "") -> str:
    resource = f"{kind.resource}/{subresource}" if subresource else kind.resource
    return f"{verb} on {resource}" + (f" in namespace {namespace}" if namespace else "")


def _cause(error: Exception) -> str:
    inner = getattr(error, "os_error", error)
    return str(getattr(inner, "strerror", None) or error) or type(error).__name__


def _refusal(response: aiohttp.ClientResponse, body: bytes, need: str) -> ApiError:
    try:
        message = msgspec.json.decode(body, type=_Failure).message
    except msgspec.DecodeError:  # a proxy's page, or the bare 404 of a group that is not served
        message = ""
    message = message or f"the API server answered {response.status} {response.reason}"
    if response.status == 403 and need and " cannot " in message and "User " in message:
        message = f"missing RBAC right: grant {need} ({message})"
    if message.startswith(_BAD_APPLY):
        return api_error(422, message)
    if response.status in (400, 422) and _DENIED_BY_POLICY.search(message):
        return api_error(403, message)
    wait = response.headers.get("Retry-After", "")
    seconds = min(float(wait), _MAX_RETRY_AFTER) if wait.isdecimal() else 0.0
    return api_error(response.status, message, seconds)
