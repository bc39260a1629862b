"""The servers of --dns-upstreams, with each resolv.conf among them kept current."""

from collections.abc import Sequence
from pathlib import Path

import structlog

from dataplane.address import Address
from dataplane.dns.forward.resolvconf import nameservers

log = structlog.get_logger()

_MAX_FILE_BYTES = 2**20


class Upstreams:
    def __init__(self, listed: Sequence[Address | Path]) -> None:
        self._listed = listed
        self._in_file: dict[Path, tuple[Address, ...]] = {
            each: () for each in listed if isinstance(each, Path)
        }
        self._problems: dict[Path, str | None] = {}

    @property
    def servers(self) -> tuple[Address, ...]:
        parts = (self._in_file[each] if isinstance(each, Path) else [each] for each in self._listed)
        return tuple(dict.fromkeys(server for part in parts for server in part))

    def problem(self) -> str | None:
        return next(filter(None, self._problems.values()), None)

    def read_files(self) -> bool:
        """Returns whether the servers changed. A file that is being rewritten changes nothing."""
        before = self.servers
        for path, kept in self._in_file.items():
            servers: tuple[Address, ...] = ()
            try:
                with path.open("rb") as file:
                    servers = nameservers(file.read(_MAX_FILE_BYTES))
                problem = None if servers else f"{path} names no nameserver"
            except OSError as error:
                problem = f"cannot read {path}: {error.strerror}"
            if problem and problem != self._problems.get(path):
                log.warning("--dns-upstreams is unusable", error=problem, kept=len(kept))
            self._problems[path] = problem
            self._in_file[path] = servers or kept
        if changed := self.servers != before:
            log.info("read upstreams", servers=",".join(host for host, _ in self.servers))
        return changed
