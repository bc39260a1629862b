"""The egress controller's flags."""

import re

from manager.flag_types import DURATION, Parsed
from manager.flags import flag
from manager.settings import ManagerSettings


def _port_range(text: str) -> range:
    found = re.fullmatch(r"([0-9]{1,5})\s*-\s*([0-9]{1,5})", text.strip())
    if not found or not 1 <= int(found[1]) <= int(found[2]) <= 65535:
        raise ValueError(f"{text!r} is not a rising range within 1-65535, such as 10000-19999")
    return range(int(found[1]), int(found[2]) + 1)


class EgressSettings(ManagerSettings):
    egress_port_range: range = flag(
        "The ports to hand out on each router. Keep them below its ephemeral ports.",
        "10000-19999",
        Parsed("range", _port_range),
    )
    egress_takeover_after: float = flag(
        "How long another controller must have left a router alone before we take it over.",
        "15s",
        DURATION,
    )

    def check(self) -> None:
        if self.egress_takeover_after < 1:
            raise ValueError(
                "--egress-takeover-after must be at least 1s: "
                "the API server dates writes to the second"
            )
