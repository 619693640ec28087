"""Coordinates, grids, zones, reference systems and units."""
