"""Our table as netlink messages, and the calls that send and read them."""
