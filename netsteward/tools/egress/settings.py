"""The flags of `explain egress`."""

from api.meta import Key
from dataplane.address import Address
from manager.flag_types import ADDRESS, NAMESPACED_NAME
from manager.flags import argument, flag, switch
from netsteward.tools.shared.settings import ManagerSearchSettings, OutputSettings, ToolSettings


class RelayAddressSettings(ToolSettings):
    relay: tuple[Address, ...] = flag(
        "A relay's debug address, to read instead of the router's pods. Repeatable.",
        type=ADDRESS,
        multiple=True,
        metavar="HOST:PORT",
    )


class ExplainEgressSettings(RelayAddressSettings, OutputSettings, ManagerSearchSettings):
    egress: Key = argument(NAMESPACED_NAME, metavar="NAMESPACE/NAME")
    dial: bool = switch(
        "Have each relay connect to the target now, and close at once. Some servers ban "
        "clients that do this often."
    )
