"""Reads a Corefile, and says how netsteward gives the same answers.

`sources` finds the Corefile and its other files in the input, and `syntax` parses it, following
`import`. `blocks` works out which server block gets which names. `translate` then hands each
plugin to its module, in the order in which CoreDNS runs them: `rewrite`, `answers`, `hosts`,
`cluster`, `routes` and `process`. These fill one `Translation` with flags, ConfigMap keys, policy
rules, notes and losses, and `effects` says what each loss does to queries. `report` prints it.

`probes` reads the same directives for names that `dns compare` should ask.
"""
