"""Shortcuts that give the general path's replies for less work. docs/fast-path.md has the theory.

`replies` repeats an earlier reply, or makes one from a template: one that `zones` made of our own
names, one that `answers` kept of the steps' work, or one in the cache. `direct` sends a plain cache
miss upstream, and `underway` holds it until it is answered or the general path takes it over.
"""
