"""Opens the addresses of allowed names, before the client that looked one up learns them.

    queue -> exchanges -> answers -> ledger -> the kernel's sets -> the reply goes on
             was it asked?   is it true?   whose is it?

`learner` does all the I/O, in a thread of its own. `part` builds the rules that feed it.
"""
