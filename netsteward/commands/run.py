"""`netsteward run`: the manager."""

from typing import Unpack

from netsteward import wiring
from netsteward.process.imports import import_sparingly
from netsteward.process.signals import exit_on_sigterm
from netsteward.roles import command_for
from netsteward.roles.run import ENV_PREFIX as ENV_PREFIX
from netsteward.roles.run import PARSER, check_timing
from netsteward.roles.run import parse as parse
from netsteward.settings import RunFlags


@command_for(PARSER)
def command(**flags: Unpack[RunFlags]) -> None:
    check_timing(flags)
    exit_on_sigterm()
    import_sparingly()
    from manager.runtime.election import Election
    from netsteward.process.serve import serve

    election = Election(
        flags["leader_elect_resource_namespace"],
        flags["leader_elect_resource_name"],
        flags["leader_elect_lease_duration"],
        flags["leader_elect_renew_deadline"],
        flags["leader_elect_retry_period"],
    )
    serve(wiring.build(flags), flags, election if flags["leader_elect"] else None)
