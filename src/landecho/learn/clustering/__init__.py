"""Clustering. `values` have a row for each band and a column for each pixel, and `centres` a row for each cluster."""
