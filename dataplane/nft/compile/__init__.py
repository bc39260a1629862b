"""Turns firewalls into the chains, rules and sets of our table. No I/O."""
