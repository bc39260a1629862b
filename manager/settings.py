"""The flags that every long-running role has, and those that the manager adds."""

import contextlib
import ipaddress
import os
from pathlib import Path
from typing import Literal

import click

from dataplane.address import Address
from manager.flag_types import DURATION, NAME, NAMESPACE, OPTIONAL_ADDRESS, Parsed, parse_address
from manager.flags import Settings, flag

_NAMESPACE_FILE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")


def _own_namespace() -> str:
    with contextlib.suppress(OSError):
        return _NAMESPACE_FILE.read_text().strip()
    return os.environ.get("POD_NAMESPACE", "default")


def _loopback_address(text: str) -> Address | None:
    if text == "0":
        return None
    host, port = parse_address(text)
    if host and not ipaddress.ip_address(host).is_loopback:
        raise ValueError(f"{text!r} is not on loopback: live views are private, and have no login")
    return host or "127.0.0.1", port


class ClusterSettings(Settings):
    kubeconfig: str | None = flag(
        "Credentials. Without it: KUBECONFIG, ~/.kube/config, then the pod's own.", metavar="FILE"
    )
    context: str | None = flag("The kubeconfig context to use.", metavar="NAME")


class ServerSettings(ClusterSettings):
    metrics_bind_address: Address | None = flag(
        "Where to serve /metrics; 0 turns it off.", ":8080", OPTIONAL_ADDRESS
    )
    health_probe_bind_address: Address | None = flag(
        "Where to serve /healthz and /readyz; 0 turns them off.", ":8081", OPTIONAL_ADDRESS
    )
    debug_bind_address: Address | None = flag(
        "Where to serve the live views that the tools read, on loopback; 0 turns them off.",
        "0",
        Parsed("address", _loopback_address),
    )
    watch_timeout: float = flag(
        "How often each watch is renewed. One that is silent for 5s longer is replaced.",
        "30s",
        DURATION,
    )
    log_level: str = flag(
        "The least severe level to log.",
        "info",
        click.Choice(["debug", "info", "warning", "error"], case_sensitive=False),
    )
    log_format: Literal["text", "json"] = flag("The form of the log, on standard error.", "text")


class ManagerSettings(ServerSettings):
    """The base of a controller's settings."""

    controllers: tuple[str, ...] = ()
    """The enabled ones. `run` declares this flag, since only it knows them all."""
    leader_elect: bool = flag(
        "Write only while holding the Lease. Turn it off for a single replica only.", True
    )
    leader_elect_lease_duration: float = flag(
        "How long the others wait for a silent leader.", "15s", DURATION
    )
    leader_elect_renew_deadline: float = flag(
        "How long a leader that cannot renew goes on writing.", "10s", DURATION
    )
    leader_elect_retry_period: float = flag(
        "How often the Lease is renewed, or tried for.", "2s", DURATION
    )
    leader_elect_resource_name: str = flag("The Lease's name.", "netsteward", NAME)
    leader_elect_resource_namespace: str = flag(
        "The Lease's namespace, where the manager also keeps its own state.",
        _own_namespace,
        NAMESPACE,
        show_default="the pod's namespace, else default",
    )

    @property
    def lease(self) -> tuple[str, str]:
        """The namespace and name of the leader's Lease."""
        return self.leader_elect_resource_namespace, self.leader_elect_resource_name

    def beside_lease(self, suffix: str) -> tuple[str, str]:
        """The namespace and name of an object that holds some of the manager's own state."""
        return self.leader_elect_resource_namespace, f"{self.leader_elect_resource_name}-{suffix}"

    def check(self) -> None:
        if not 0 < self.leader_elect_retry_period < self.leader_elect_renew_deadline:
            raise ValueError(
                "--leader-elect-retry-period must be above 0 and below "
                "--leader-elect-renew-deadline"
            )
        if self.leader_elect_renew_deadline >= self.leader_elect_lease_duration:
            raise ValueError(
                "--leader-elect-renew-deadline must be below --leader-elect-lease-duration, "
                "or two replicas could write at once"
            )
