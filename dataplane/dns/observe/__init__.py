"""What the server reports of its work: metrics, logs and samples of queries."""
