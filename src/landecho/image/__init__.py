"""Algorithms on raster arrays. Nothing here knows of files or windows."""
