"""One module for each subcommand, with a click `command`.

`cli` lists whatever stands directly in this folder, so shared code goes elsewhere. A command
imports what does the work only when it runs, which keeps `--help` quick. It hands its settings to
`serve`, or to a function of `tools` and prints the report that comes back.
"""
