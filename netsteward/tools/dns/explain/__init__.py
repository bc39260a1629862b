"""`explain dns`, and what `check --diff` says of DNS policies."""
