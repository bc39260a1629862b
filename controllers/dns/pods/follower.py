"""Watches pods while something needs them, and tells the pipeline of them."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from controllers.dns.part import Part
from controllers.dns.pods.index import PODS, Pod, PodIndex
from controllers.dns.settings import DnsSettings
from controllers.dns.zone.pod_names import serve_pod_names
from dataplane.dns.forward.resolvconf import search_domains
from dataplane.dns.message.names import Name, closest, from_text
from dataplane.dns.request import Asker
from dataplane.dns.server import Server
from manager.kube.informer import Informer
from manager.runtime.declaration import Context

_RESOLV_CONF = Path("/etc/resolv.conf")


class PodFollower(Part):
    """Sets `listed` when the pods become known."""

    name = "pods"

    def __init__(
        self,
        settings: DnsSettings,
        server: Server,
        listed: asyncio.Event,
        mark_router: Callable[[Asker, bytes], Asker],
    ) -> None:
        super().__init__()
        self.known = False
        self._settings = settings
        self._server = server
        self._listed = listed
        self._mark_router = mark_router
        by_flags = settings.dns_autopath or settings.dns_pods == "verified"
        self._needed = {"flags"} if by_flags else set[str]()
        self._wake = asyncio.Event()
        self._answered = asyncio.Event()
        """Set while the pods are known, or forbidden to us."""
        self._node_domains: list[Name] | None = None
        self._file_problem: str | None = None

    def problem(self) -> str | None:
        if self._answered.is_set() and not self.known:
            return "may not list and watch pods: apply the RBAC of `netsteward manifests`"
        return super().problem() or self._file_problem

    async def need(self, who: str, needed: bool) -> None:
        """Says whether a part needs pods. Returns once they are known, needless or forbidden."""
        (self._needed.add if needed else self._needed.discard)(who)
        self._wake.set()
        if needed or "flags" in self._needed:
            await self._answered.wait()
        self.ready.set()

    async def run(self, context: Context) -> None:
        if self._settings.dns_autopath:
            self._read_node_domains()
        while True:
            if self._needed:
                with self._watching(context, PODS) as informer, informer.waking(self._wake):
                    await self._follow(informer)
            await self._wake.wait()
            self._wake.clear()

    async def _follow(self, informer: Informer[Pod]) -> None:
        pipeline, index = self._server.pipeline, informer.store
        assert isinstance(index, PodIndex)
        try:
            with index.subscribed(self._address_changed):
                while self._needed:
                    if informer.settled.is_set() and not self.known:
                        self._take_up(index)
                    if informer.synced.is_set():
                        self._answered.set()
                    # Autopath stops while the index may be behind: addresses change hands.
                    is_current = informer.settled.is_set() and not informer.problem
                    pipeline.search_in(self._node_domains if is_current else None)
                    await self._wake.wait()
                    self._wake.clear()
        finally:
            self.known = False
            self._answered.clear()
            pipeline.askers.know_pods(None)

    def _address_changed(self, address: bytes) -> None:
        self._server.pipeline.askers.pop(address, None)
        if self._settings.dns_pods == "verified":
            self._server.pipeline.changed()

    def _take_up(self, index: PodIndex) -> None:
        self._server.pipeline.askers.know_pods(lambda at: self._mark_router(index.asker_at(at), at))
        serve_pod_names(self._server.authority, self._settings, index.has_pod)
        self._server.pipeline.changed()
        self.known = True
        self._listed.set()

    def _read_node_domains(self) -> None:
        """Reads the file that kubelet has made of the node's, as it makes those of all pods."""
        files = [each for each in self._settings.dns_upstreams if isinstance(each, Path)]
        path, ours = files[0] if files else _RESOLV_CONF, [self._server.authority.domain]
        try:
            domains = [from_text(each) for each in search_domains(path.read_bytes())]
        except (OSError, ValueError) as error:
            self._file_problem = f"autopath is off: no search domains from {path}: {error}"
        else:
            self._node_domains = [each for each in domains if not closest(each, ours)]
