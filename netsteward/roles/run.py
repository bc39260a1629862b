"""The flags of `netsteward run`."""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import cast

import click

from manager.flag_types import DURATION, NAME, NAMESPACE, SERVER_FLAGS
from netsteward import wiring
from netsteward.settings import RunFlags

ENV_PREFIX = "NETSTEWARD"
_NAMESPACE_FILE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")


def _own_namespace() -> str:
    with contextlib.suppress(OSError):
        return _NAMESPACE_FILE.read_text().strip()
    return os.environ.get("POD_NAMESPACE", "default")


_ELECTION_FLAGS: list[click.Parameter] = [
    click.Option(
        ["--leader-elect/--no-leader-elect"],
        default=True,
        help="Write only while holding the Lease. Turn it off for a single replica only.",
    ),
    click.Option(
        ["--leader-elect-lease-duration"],
        type=DURATION,
        default="15s",
        help="How long the others wait for a silent leader.",
    ),
    click.Option(
        ["--leader-elect-renew-deadline"],
        type=DURATION,
        default="10s",
        help="How long a leader that cannot renew goes on writing.",
    ),
    click.Option(
        ["--leader-elect-retry-period"],
        type=DURATION,
        default="2s",
        help="How often the Lease is renewed, or tried for.",
    ),
    click.Option(
        ["--leader-elect-resource-name"], type=NAME, default="netsteward", help="The Lease's name."
    ),
    click.Option(
        ["--leader-elect-resource-namespace"],
        type=NAMESPACE,
        default=_own_namespace,
        show_default="the pod's namespace, else default",
        help="The Lease's namespace, where the manager also keeps its own state.",
    ),
]


class _GoStyleCommand(click.Command):
    """Also takes `--leader-elect=false`, as Kubernetes' own components do."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, [self._spell_out(ctx, argument) for argument in args])

    def _spell_out(self, ctx: click.Context, argument: str) -> str:
        flag, equals, value = argument.partition("=")
        for option in self.params:
            if equals and flag in option.opts and option.secondary_opts:
                return flag if click.BOOL.convert(value, option, ctx) else option.secondary_opts[0]
        return argument


PARSER = _GoStyleCommand(
    "run",
    context_settings={"auto_envvar_prefix": ENV_PREFIX},
    params=[wiring.CONTROLLERS_FLAG, *_ELECTION_FLAGS, *wiring.FLAGS, *SERVER_FLAGS],
    help="Run the controllers.\n\n"
    "A flag that is not given is read from the environment: --dns-ttl from NETSTEWARD_DNS_TTL.",
    epilog="Example: netsteward run --controllers '*,-egress' --kubeconfig ~/.kube/config",
)


def parse(arguments: Sequence[str]) -> RunFlags:
    """The flags that `netsteward run` would see, for deriving what such a manager needs."""
    context = PARSER.make_context("run", list(arguments), auto_envvar_prefix=None)
    flags = cast(RunFlags, context.params)
    check_timing(flags)
    return flags


def check_timing(flags: RunFlags) -> None:
    retry, renew = flags["leader_elect_retry_period"], flags["leader_elect_renew_deadline"]
    if not 0 < retry < renew:
        raise click.UsageError(
            "--leader-elect-retry-period must be above 0 and below --leader-elect-renew-deadline"
        )
    if renew >= flags["leader_elect_lease_duration"]:
        raise click.UsageError(
            "--leader-elect-renew-deadline must be below --leader-elect-lease-duration, "
            "or two replicas could write at once"
        )
