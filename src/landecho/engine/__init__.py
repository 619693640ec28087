"""Blocks, workers, the memory budget and progress."""
