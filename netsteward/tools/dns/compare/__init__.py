"""`dns compare`: which questions to ask two servers, and which differences count."""
