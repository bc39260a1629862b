"""The long-running roles as processes.

`roles` reads their flags, `controllers` finds and builds what the manager hosts, and `serve` runs
the result until a signal comes. `imports` and `tuning` prepare the interpreter.
"""
