"""`netsteward run`: the manager."""

from netsteward.process.controllers import build_controllers
from netsteward.process.imports import exit_on_sigterm, import_sparingly
from netsteward.process.roles import RUN, RunSettings


@RUN.command
def command(settings: RunSettings) -> None:
    exit_on_sigterm()
    import_sparingly()
    from netsteward.process.serve import serve

    serve(build_controllers(settings), settings)
