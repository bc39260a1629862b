"""Finds and renews the credentials for the API server, as kubectl does."""
