"""Algorithms on point arrays. Nothing here knows of files or tiles."""
