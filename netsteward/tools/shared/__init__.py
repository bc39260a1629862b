"""What all tools use: input, output, flags, and the way to a cluster and its pods."""
