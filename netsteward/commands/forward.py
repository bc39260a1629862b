"""`netsteward forward`: the egress relay."""

import sys
from typing import Unpack

import click

from dataplane.relay.limits import Limits
from netsteward.process.imports import import_sparingly
from netsteward.process.signals import exit_on_sigterm
from netsteward.roles import command_for
from netsteward.roles.forward import PARSER
from netsteward.settings import ForwardFlags


@command_for(PARSER)
def command(**flags: Unpack[ForwardFlags]) -> None:
    if sys.platform != "linux":
        raise click.ClickException("the relay runs on Linux only")
    exit_on_sigterm()
    import_sparingly()
    from controllers.relay.task import RelayTask
    from manager.runtime.declaration import Controller
    from netsteward.process.serve import serve

    limits = Limits(
        connections=flags["max_connections"],
        sessions=flags["max_udp_sessions"],
        connect_seconds=flags["connect_timeout"],
        session_idle_seconds=flags["udp_idle_timeout"],
        drain_seconds=flags["drain_timeout"],
        denied=sum(flags["deny_destinations"], ()),
        allowed=sum(flags["allow_destinations"], ()),
        allowed_interfaces=flags["allow_interfaces"],
    )
    config_map = flags["configmap_namespace"], flags["configmap_name"]
    task = RelayTask(config_map, flags["bind_address"], limits)
    serve([Controller("forward", tasks=[task])], flags)
