"""Talks to the kernel over netlink: `framing` for any protocol, `interfaces` for rtnetlink."""
