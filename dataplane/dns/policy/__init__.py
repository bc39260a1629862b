"""The rules of policies, as the first step of the pipeline. No I/O.

A `Rule` is a `Match` and an action from `actions` or `zonefile`. A `RuleSet` indexes all rules in
force by name, and their lists of addresses in a `RangeIndex`. The step `Policy` takes from it the
rules that concern a name, and lets the first that also fits the type and the asker decide.
The rules of `teams` come after those, and are kept by namespace.
"""
