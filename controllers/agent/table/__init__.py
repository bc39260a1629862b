"""Keeps the kernel's table as wanted: loads, probes, rolls back, repairs and saves it."""
