"""The public functions, one per command: read, compute, write."""
