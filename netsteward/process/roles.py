"""The command lines of the long-running roles: `run`, `agent` and `forward`.

The install and the tools read them too, to learn what a pod with given arguments does.
"""

import copy
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Generic, TypeVar

import click

from controllers.agent.settings import AgentSettings
from controllers.dns.settings import DnsSettings
from controllers.dnsconfig.settings import DnsConfigSettings
from controllers.relay.settings import RelaySettings
from manager import flags
from manager.flag_types import Parsed
from manager.flags import flag
from manager.settings import ServerSettings
from netsteward.process.controllers import CONTROLLER_NAMES, select_controllers, settings_classes

S = TypeVar("S", bound=ServerSettings)

ENV_PREFIX = "NETSTEWARD"


class _GoStyleCommand(click.Command):
    """A command that also takes `--leader-elect=false`, as Kubernetes' own components do."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, [self._spell_out(ctx, argument) for argument in args])

    def _spell_out(self, ctx: click.Context, argument: str) -> str:
        name, equals, value = argument.partition("=")
        for option in self.params:
            if equals and name in option.opts and option.secondary_opts:
                return name if click.BOOL.convert(value, option, ctx) else option.secondary_opts[0]
        return argument


class Role(Generic[S]):
    def __init__(self, name: str, settings: type[S], **about: Any) -> None:
        self.settings = settings
        self.parser = _GoStyleCommand(name, params=flags.options_of(settings), **about)
        """Reads the role's flags, and does nothing."""

    def parse(self, arguments: Sequence[str]) -> S:
        """The settings that these arguments give, whatever the environment says."""
        context = self.parser.make_context(None, list(arguments), auto_envvar_prefix=None)
        return self._checked(context.params)

    def command(self, work: Callable[[S], None]) -> click.Command:
        """A decorator: makes the role's command, which calls `work` with the settings."""
        command = copy.copy(self.parser)
        command.callback = lambda **values: work(self._checked(values))
        return command

    def _checked(self, values: Mapping[str, Any]) -> S:
        settings = self.settings(**values)
        flags.check(settings)
        return settings


class RunSettings(DnsSettings, DnsConfigSettings):
    """The flags of `run` that the install and the tools read."""

    controllers: tuple[str, ...] = flag(
        f"Which of {', '.join(CONTROLLER_NAMES)} to enable. '*,-egress' means all but one. "
        "dns always brings dnsconfig.",
        "*",
        Parsed("names", select_controllers),
    )


RUN: Role[RunSettings] = Role(
    "run",
    type("AllRunSettings", (RunSettings, *settings_classes()), {}),
    context_settings={"auto_envvar_prefix": ENV_PREFIX},
    help="Run the controllers.\n\n"
    "A flag that is not given is read from the environment: --dns-ttl from NETSTEWARD_DNS_TTL.",
    epilog="Example: netsteward run --controllers '*,-egress' --kubeconfig ~/.kube/config",
)
AGENT = Role(
    "agent",
    AgentSettings,
    help="Enforce this node's NodeFirewalls with nftables.",
    epilog="Example: netsteward agent --node-name edge-1 --failsafe-sources 10.0.0.0/8",
)
FORWARD = Role(
    "forward",
    RelaySettings,
    help="Relay the ports in a router's rules.json, beside a NetBird peer.",
    epilog="\b\nExample: netsteward forward --configmap-name networkrouter-office-forwarder "
    "--configmap-namespace netbird",
)
