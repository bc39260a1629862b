"""Enforces one node's NodeFirewalls with nftables.

    NodeFirewalls -> received -> catalogue -> enforcer -> loader -> table -> the kernel
    watches -> address_sets, kubelet, orphans -/ |          |-> api_path: a probe
                                                 v          '-> saved: for a reboot
                                              report -> status

`enforcer` decides what is wanted, `loader` what is kept and taken back. `task` holds the loops.
"""
