"""The general path: what becomes of a query, and in which order."""
