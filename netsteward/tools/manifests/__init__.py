"""Fits the output of `netsteward manifests` to a cluster."""
