"""Credentials and transport, carried by the official client.

`kubeconfig` picks a context as kubectl would, `credentials` runs its plugin or reads its token
file, and `proxy` picks the proxy. The official client is given the result, or the pod's service
account, and makes the TLS context, the Authorization header and the requests.
"""

import asyncio
import contextlib
import copy
import math
import os
import ssl
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import aiohttp
import msgspec
from kubernetes.aio.client.configuration import Configuration
from kubernetes.aio.client.rest import RESTClientObject
from kubernetes.aio.config.incluster_config import load_incluster_config
from kubernetes.aio.config.kube_config import load_kube_config_from_dict
from multidict import CIMultiDict

from manager.kube.auth import credentials, kubeconfig
from manager.kube.auth.kubeconfig import Choice
from manager.kube.errors import BadConfig
from manager.kube.limits import DEFAULT_LIMITS, Limits
from manager.kube.proxy import proxy_for

_READ_BYTES = 64 * 1024  # the library buffers MiBs for long lines, which we join ourselves


@dataclass(frozen=True)
class Endpoint:
    """All that another client needs to reach the same server, proxy variables included."""

    server: str
    tls: ssl.SSLContext
    server_name: str | None
    proxy: str | None
    authorization: str | None
    impersonation: tuple[tuple[str, str], ...] = ()

    @property
    def headers(self) -> CIMultiDict[str]:
        """What each request must carry to be made as the same user."""
        headers = CIMultiDict(self.impersonation)
        if self.authorization:
            headers["Authorization"] = self.authorization
        return headers


class Connection:
    """The way to one cluster: `--kubeconfig`, else KUBECONFIG, ~/.kube/config, or the pod's."""

    def __init__(
        self,
        kubeconfig: str | None = None,
        context: str | None = None,
        limits: Limits = DEFAULT_LIMITS,
    ) -> None:
        self.limits = limits
        self._given = kubeconfig
        self._context = context
        self._choice: Choice | None = None  # None in a pod
        self._api: Any = None
        self._reserved: Any = None  # the same, with a pool of its own
        self._settings: Any = None
        self._tls_files: list[bytes] = []
        self._loading: asyncio.Task[None]
        self._loaded_at = 0.0
        self._expires = math.inf

    async def __aenter__(self) -> "Connection":
        self._source = kubeconfig.search_path(self._given)
        with self._explained():
            self._choice = self._choose()
        self._loading = asyncio.create_task(self._load())
        await self._loading
        return self

    async def __aexit__(self, *_: object) -> None:
        self._loading.cancel()
        await self._api.close()
        await self._reserved.close()

    @property
    def server(self) -> str:
        return str(self._api.configuration.host)

    @property
    def route(self) -> Endpoint:
        """The server without credentials, so that this neither waits nor fails."""
        settings, tls = self._api.configuration, self._api.ssl_context
        return Endpoint(self.server, tls, settings.tls_server_name, settings.proxy, None)

    async def send(
        self, method: str, path: str, headers: dict[str, str], body: Any, *, reserved: bool
    ) -> aiohttp.ClientResponse:
        """Sends a request with no deadline of its own: the caller sets one."""
        sent = (await self.endpoint()).headers
        sent.update(headers)
        reply = await (self._reserved if reserved else self._api).request(
            method, self.server + path, sent, body, _request_timeout=aiohttp.ClientTimeout()
        )
        response: aiohttp.ClientResponse = reply.response
        return response

    async def endpoint(self) -> Endpoint:
        """The server and current credentials. Raises BadConfig rather than go without them."""
        await self._refresh(due=time.time() >= self._expires)
        with self._explained():
            token = await self._settings.get_api_key_with_prefix("BearerToken")
        return replace(
            self.route,
            authorization=token.strip() if token else None,  # a token file may end in a newline
            impersonation=tuple(self._choice.user.impersonation()) if self._choice else (),
        )

    async def reload(self) -> None:
        """Reads the credentials again after a 401: the files, or an exec plugin's output."""
        await self._refresh(due=True)

    async def _refresh(self, *, due: bool) -> None:
        may_reload = time.monotonic() - self._loaded_at >= self.limits.reload_seconds
        if due and may_reload and self._loading.done():
            self._follow_the_files()
            self._loading = asyncio.create_task(self._load())
        await asyncio.shield(self._loading)  # a plugin may take longer than one request may

    def _choose(self) -> Choice | None:
        found = kubeconfig.existing(self._source)
        if choice := kubeconfig.choose(self._source, self._context) if found else None:
            return choice
        if os.environ.get("KUBERNETES_SERVICE_HOST") and not self._given and not self._context:
            self._source = "the pod's service account"
            return None
        if found:
            raise ValueError("it has no current-context; set one, or pass --context")
        raise ValueError("no such file; pass --kubeconfig or set KUBECONFIG")

    def _follow_the_files(self) -> None:
        """Takes up new credentials, but never another context or another server."""
        with contextlib.suppress(BadConfig), self._explained():
            old = self._choice
            new = old and kubeconfig.choose(self._source, old.context)
            if old and new and new.cluster.server == old.cluster.server:
                self._choice = new

    async def _load(self) -> None:
        settings, self._expires = Configuration(), 0.0  # so that a failure is tried again
        try:
            with self._explained():
                expires = await self._configure(settings)
                await self._connect(settings)
            self._settings, self._expires = settings, expires
        finally:
            self._loaded_at = time.monotonic()

    async def _configure(self, settings: Any) -> float:
        """Loads the credentials, and returns the time at which they run out."""
        choice, expires = self._choice, math.inf
        if choice is None:
            load_incluster_config(settings)
        else:
            user, expires = await credentials.resolve(choice)
            login = {"password": ""} | msgspec.to_builtins(user)  # a username alone is sent too
            only = {
                "clusters": [{"name": "it", "cluster": msgspec.to_builtins(choice.cluster)}],
                "users": [{"name": "it", "user": login}],
                "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
            }
            await load_kube_config_from_dict(only, "it", settings)
        settings.proxy = proxy_for(settings.host, settings.proxy, os.environ)
        settings.client_session_kwargs = {"trust_env": False, "read_bufsize": _READ_BYTES}
        settings.connection_pool_maxsize = 0  # callers bound their work
        settings.disable_strict_ssl_verification = True  # Go asks a CA for no key identifiers
        return expires

    async def _connect(self, settings: Any) -> None:
        """Puts the credentials to use. Open watches stay, unless a certificate has changed."""
        files = _contents(settings.ssl_ca_cert, settings.cert_file, settings.key_file)
        if self._api and files == self._tls_files:
            return
        fresh = RESTClientObject(settings)
        tls: ssl.SSLContext = fresh.ssl_context
        tls.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # Go trusts an intermediate CA as given
        stale = self._api, self._reserved
        self._api, self._reserved, self._tls_files = fresh, copy.copy(fresh), files
        for each in filter(None, stale):
            await each.close()

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # the loaders raise whatever a malformed file provokes
            cause = " ".join(str(error).split()) or type(error).__name__
            raise BadConfig(f"cannot load credentials from {self._source}: {cause}") from error


def _contents(*paths: str | None) -> list[bytes]:
    return [Path(path).read_bytes() if path else b"" for path in paths]
