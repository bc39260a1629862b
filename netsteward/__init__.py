"""The `netsteward` command.

`cli` finds the subcommand in `commands`, and click parses its flags into the types of `settings`.
For `run`, `wiring` builds the controllers from those flags, and `serve` runs them until a signal
comes. `install` derives the manifests from the same flags, which `roles` declares. `tools` does the
work of the other commands, and `demo` runs everything on one machine.
"""

__version__ = "0.2.0"
