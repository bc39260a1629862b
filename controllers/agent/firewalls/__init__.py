"""Reads, compiles and orders the node's NodeFirewalls and the sets that they name."""
