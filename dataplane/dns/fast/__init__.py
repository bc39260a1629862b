"""Shortcuts that give the general path's replies for less work. docs/fast-path.md has the theory."""
