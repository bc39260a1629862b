"""Enforces one node's NodeFirewalls with nftables.

    watches -> firewalls/, kubelet, ebpf -> enforcer -> table/ -> the kernel
                                               '-> report -> status

`enforcer` decides what is wanted, `table/` what is kept and taken back. `task` joins the parts.
"""
