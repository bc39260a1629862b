"""The names that the server answers for itself. No I/O.

The controller adds and removes records in the `authority`, which stores them in `record_sets`. A
query looks its name up there. `srv` makes SRV records when they are asked for, and `aliases` maps
further cluster domains to the first.
"""
