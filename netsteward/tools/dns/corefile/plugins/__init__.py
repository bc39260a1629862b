"""Translates CoreDNS's plugins, a group of them in each module. No I/O."""
