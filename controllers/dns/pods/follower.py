"""Watches pods while something needs them, and tells the pipeline of them."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from controllers.dns.pods.index import PODS, Pod, PodIndex
from controllers.dns.settings import DnsSettings
from controllers.dns.zone.publisher import Publisher
from dataplane.dns.forward.resolvconf import search_domains
from dataplane.dns.message.names import Name, closest, from_text
from dataplane.dns.server import Server
from manager.kube.informer import Informer
from manager.runtime.declaration import Context

POLL_SECONDS = 0.1
_RESOLV_CONF = Path("/etc/resolv.conf")


class PodFollower:
    def __init__(self, settings: DnsSettings, publisher: Publisher, server: Server) -> None:
        self.listed: Callable[[], None] = lambda: None
        """Called when `known` comes true."""
        self.known = False
        self._settings = settings
        self._publisher = publisher
        self._server = server
        self._always = settings.dns_autopath or settings.dns_pods == "verified"
        self._needed = asyncio.Event()
        if self._always:
            self._needed.set()
        self._informer: Informer[Pod] | None = None
        self._node_domains: list[Name] | None = None
        self._file_problem: str | None = None
        if settings.dns_pods == "verified":
            publisher.has_pod = lambda namespace, address: None

    def problem(self) -> str | None:
        informer = self._informer
        if self._is_forbidden():
            return "may not list and watch pods: apply the RBAC of `netsteward manifests`"
        return (
            f"{PODS}: {informer.problem}" if informer and informer.problem else self._file_problem
        )

    async def need(self, needed: bool) -> None:
        """For policies. Returns once pods are known, or needless, or forbidden to us."""
        if not (needed or self._always):
            self._needed.clear()
            return
        self._needed.set()
        while not (self.known or self._is_forbidden()):  # noqa: ASYNC110
            await asyncio.sleep(POLL_SECONDS)

    async def run(self, context: Context) -> None:
        while await self._needed.wait():
            with context.informers.use(PODS) as informer:
                await self._follow(informer)

    async def _follow(self, informer: Informer[Pod]) -> None:
        self._informer, pipeline = informer, self._server.pipeline
        if self._settings.dns_autopath:
            self._read_node_domains()
        try:
            while self._needed.is_set():
                if informer.settled.is_set() and not self.known:
                    assert isinstance(informer.store, PodIndex)
                    self._take_up(informer.store)
                # Autopath stops while the index may be behind: addresses change hands.
                is_current = self.known and informer.settled.is_set() and not informer.problem
                domains = self._node_domains if is_current else None
                if pipeline.autopath.on != (domains is not None):
                    pipeline.autopath.follow(domains)
                    pipeline.changed()
                await asyncio.sleep(POLL_SECONDS)
        finally:
            self._informer, self.known = None, False
            pipeline.askers.know_pods(None)

    def _is_forbidden(self) -> bool:
        informer = self._informer
        is_empty = informer and informer.synced.is_set() and not informer.settled.is_set()
        return bool(is_empty) and not self.known

    def _take_up(self, index: PodIndex) -> None:
        pipeline = self._server.pipeline

        def changed(address: bytes) -> None:
            pipeline.askers.pop(address, None)
            if self._settings.dns_pods == "verified":
                pipeline.changed()

        index.changed = changed
        pipeline.askers.know_pods(index.asker_at)
        if self._settings.dns_pods == "verified":
            self._publisher.has_pod = index.has_pod
        pipeline.changed()
        self.known = True
        self.listed()

    def _read_node_domains(self) -> None:
        """From the file that kubelet has made of the node's, as it makes those of all pods."""
        files = [each for each in self._settings.dns_upstreams if isinstance(each, Path)]
        path, ours = files[0] if files else _RESOLV_CONF, [self._server.authority.domain]
        try:
            domains = [from_text(each) for each in search_domains(path.read_bytes())]
        except (OSError, ValueError) as error:
            self._file_problem = f"autopath is off: no search domains from {path}: {error}"
        else:
            self._node_domains = [each for each in domains if not closest(each, ours)]
