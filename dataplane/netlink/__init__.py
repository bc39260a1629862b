"""Talks to the kernel over netlink: `framing` for any protocol, `links` for interfaces and routes."""
