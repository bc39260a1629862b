"""The tools for DNS. `snapshot` reads the cluster for all that explain or compare answers."""
