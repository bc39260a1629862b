"""The flags that tools share, and how a settings class becomes a tool's command."""

import dataclasses
from collections.abc import Callable, Mapping
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import Any, ClassVar, Literal, TypeVar

import click
from click.core import ParameterSource

from manager.flag_types import DURATION, NAMESPACE
from manager.flags import Settings, check, flag, options_of
from manager.settings import ClusterSettings
from netsteward.process.roles import AGENT, RUN

_OF_ROLES = {option.name: option for role in (AGENT, RUN) for option in role.parser.params}


class ToolSettings(Settings):
    of_roles: ClassVar[tuple[str, ...]] = ()
    """Flags of `run` or `agent` that the tool takes too, because its result depends on them."""
    overrides: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    """Those of them that the user gave."""

    def for_tool(self, settings: type["S"], **flags: Any) -> "S":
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


S = TypeVar("S", bound=ToolSettings)


def tool(
    name: str, settings: type[S], example: str, cls: type[click.Command] = click.Command
) -> Callable[[Callable[[S], None]], click.Command]:
    """A decorator: makes a command that checks its flags, and calls the function with them."""

    def command(work: Callable[[S], None]) -> click.Command:
        def run(**values: Any) -> None:
            values["overrides"] = {it: values[it] for it in settings.of_roles if was_given(it)}
            flags = settings(**{it.name: values[it.name] for it in dataclasses.fields(settings)})
            check(flags)
            work(flags)

        params = [*options_of(settings), *(_OF_ROLES[each] for each in settings.of_roles)]
        epilog = f"\b\nExample: {example}"
        return cls(name, callback=run, params=params, help=work.__doc__, epilog=epilog)

    return command


def was_given(name: str) -> bool:
    """Whether the user gave this flag to the current command."""
    return click.get_current_context().get_parameter_source(name) is ParameterSource.COMMANDLINE


def parse_ip(text: str) -> IPv4Address | IPv6Address:
    address = ip_address(text.strip())
    return getattr(address, "ipv4_mapped", None) or address  # as dual-stack servers log IPv4
