"""Reads a Corefile, and says how netsteward gives the same answers.

`sources` finds the Corefile and its other files in the input, and `syntax` parses it. `blocks`
works out which server block gets which names. `translate` then hands each plugin to its module in
`plugins`, in the order in which CoreDNS runs them. These fill one `Translation` with flags,
ConfigMap keys, policy rules, notes and losses, which `report` prints.
"""
