"""The command line: parses options, calls one job and prints its summary."""
