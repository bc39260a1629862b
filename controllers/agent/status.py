"""Writes the agent's reports into the status of its NodeFirewalls."""

import asyncio
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import partial

import structlog

from api.firewall.node import NodeFirewallStatus, Reporter
from controllers.agent.firewalls.received import RawNodeFirewall
from controllers.agent.report import Report
from controllers.agent.watches import STALE_SECONDS
from manager.kube.client import Client
from manager.kube.errors import KubeError
from manager.kube.informer import Informer
from manager.runtime.status_writer import StatusWriter

log = structlog.get_logger()


class StatusLoop:
    """Runs beside the loop that keeps the kernel, so that a slow API server holds up no rule."""

    def __init__(self, client: Client, informer: Informer[RawNodeFirewall], by: Reporter) -> None:
        self.problem: str | None = None
        self._writer = StatusWriter(client, informer)
        self._informer = informer
        self._by = by
        self._reports: Sequence[Report] = ()
        self._written_at = time.monotonic()
        self._is_due = asyncio.Event()

    def publish(self, reports: Sequence[Report]) -> None:
        self._reports = reports
        self._is_due.set()

    def stale(self) -> str | None:
        """Why the statuses may be out of date, if writes keep failing."""
        return self.problem if time.monotonic() > self._written_at + STALE_SECONDS else None

    async def run(self) -> None:
        with self._informer.subscribed(self._changed):
            while True:
                await self._is_due.wait()
                self._is_due.clear()
                problem = await self._write_all()
                if problem is None:
                    self._written_at = time.monotonic()
                elif problem != self.problem:
                    log.warning(problem)
                self.problem = problem

    def _changed(self, old: RawNodeFirewall | None, new: RawNodeFirewall | None) -> None:
        if old is not None and new is None:
            self._writer.forget(old.metadata.key)
        self._is_due.set()

    async def _write_all(self) -> str | None:
        """Returns the first failure."""
        problem = None
        for report in self._reports:
            meta = report.judged.metadata
            try:
                await self._writer.write(meta, partial(self._revised, report))
            except KubeError as error:
                problem = problem or f"cannot write the status of {meta.name}: {error}"
        return problem

    def _revised(self, report: Report, old: NodeFirewallStatus) -> NodeFirewallStatus:
        latest = self._informer.store.get(report.judged.metadata.key)
        if latest is None or latest.edition != report.judged.edition:
            return old
        return report.status(old, self._by, datetime.now(UTC))
