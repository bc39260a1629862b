"""Flags and wiring of the firewall controller."""

from typing import TYPE_CHECKING

import click

from netsteward.settings import RunFlags

if TYPE_CHECKING:
    from manager.runtime.declaration import Controller

FLAGS: list[click.Parameter] = []


def build(_: RunFlags) -> list["Controller"]:
    from controllers.firewall.declaration import declare

    flags = _  # the parameter keeps its released name
    return [declare(flags["leader_elect_resource_namespace"])]
