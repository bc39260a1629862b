"""Talks to the kernel over netlink, for nftables and the relay alike."""
