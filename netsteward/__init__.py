"""The `netsteward` command.

`cli` finds the subcommand in `commands`. `process` reads the flags of a long-running role, and runs
it. `install` derives the manifests from the same flags. `tools` does the work of the other
commands, and `demo` runs everything on one machine.
"""

__version__ = "0.2.0"
