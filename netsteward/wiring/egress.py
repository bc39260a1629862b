"""Flags and wiring of the egress controller."""

import re
from typing import TYPE_CHECKING

import click

from manager.flag_types import DURATION, Parsed
from netsteward.settings import RunFlags

if TYPE_CHECKING:
    from manager.runtime.declaration import Controller


def _port_range(text: str) -> range:
    found = re.fullmatch(r"([0-9]{1,5})\s*-\s*([0-9]{1,5})", text.strip())
    if not found or not 1 <= int(found[1]) <= int(found[2]) <= 65535:
        raise ValueError(f"{text!r} is not a rising range within 1-65535, such as 10000-19999")
    return range(int(found[1]), int(found[2]) + 1)


def _at_least_a_second(_: click.Context, __: click.Parameter, seconds: float) -> float:
    if seconds < 1:
        raise click.BadParameter("must be at least 1s: the API server dates writes to the second")
    return seconds


FLAGS: list[click.Parameter] = [
    click.Option(
        ["--egress-port-range"],
        type=Parsed("range", _port_range),
        default="10000-19999",
        help="The ports to hand out on each router. Keep them below its ephemeral ports.",
    ),
    click.Option(
        ["--egress-takeover-after"],
        type=DURATION,
        default="15s",
        callback=_at_least_a_second,
        help="How long another controller must have left a router alone before we take it over.",
    ),
]


def build(flags: RunFlags) -> list["Controller"]:
    from controllers.egress.declaration import controller
    from controllers.egress.rules_plan import Settings

    return [controller(Settings(flags["egress_port_range"], flags["egress_takeover_after"]))]
