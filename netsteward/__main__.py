"""Runs the command, for `python -m netsteward`."""

from netsteward.cli import main

main(prog_name="netsteward")
