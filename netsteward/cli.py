"""The `netsteward` command. A subcommand is imported only when it is used."""

import importlib
import pkgutil

import click

from netsteward import __version__, commands


class _Subcommands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{commands.__name__}.{cmd_name}").command
        return command


@click.group(
    cls=_Subcommands,
    context_settings={
        "help_option_names": ["-h", "--help"],
        "show_default": True,
        "max_content_width": 100,
    },
    epilog=(
        "\b\nExample:    netsteward demo\n"
        'Completion: eval "$(_NETSTEWARD_COMPLETE=bash_source netsteward)"  # or zsh_source'
    ),
)
@click.version_option(__version__, message="netsteward %(version)s")
def main() -> None:
    """Cluster DNS, egress, node firewalls and node-local DNS for Kubernetes, in one process."""
