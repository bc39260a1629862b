"""`netsteward check`: finds the faults of files, each with its line."""
