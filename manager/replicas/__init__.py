"""What replicas know of each other: which of them serve, and what each has in force."""
