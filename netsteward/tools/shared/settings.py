"""The flags that tools share."""

import dataclasses
from collections.abc import Mapping
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import Any, ClassVar, Literal, TypeVar

import click
from click.core import ParameterSource

from manager.flag_types import DURATION, NAMESPACE
from manager.flags import Settings, flag
from manager.settings import ClusterSettings

S = TypeVar("S", bound="ToolSettings")


class ToolSettings(Settings):
    of_roles: ClassVar[tuple[str, ...]] = ()
    """Flags of `run` or `agent` that the tool takes too, because its result depends on them."""
    overrides: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    """Those of them that the user gave."""

    def for_tool(self, settings: type[S], **flags: Any) -> S:
        """Makes the settings of another tool, with the overrides that it takes."""
        overrides = {name: it for name, it in self.overrides.items() if name in settings.of_roles}
        return settings(overrides=overrides, **flags)


class OutputSettings(ToolSettings):
    output: Literal["text", "json"] = flag(
        "The form of the result.", "text", names=["-o", "--output"]
    )


class ConnectionSettings(ClusterSettings, ToolSettings):
    request_timeout: float = flag(
        "How long to wait for each answer of the API server.", "10s", DURATION
    )


class ManagerSearchSettings(ConnectionSettings):
    manager_namespace: str | None = flag(
        "Where the manager runs. Without it, every namespace is searched.", type=NAMESPACE
    )


def was_given(name: str) -> bool:
    """Whether the user gave this flag to the current command."""
    return click.get_current_context().get_parameter_source(name) is ParameterSource.COMMANDLINE


def parse_ip(text: str) -> IPv4Address | IPv6Address:
    address = ip_address(text.strip())
    return getattr(address, "ipv4_mapped", None) or address  # as dual-stack servers log IPv4
