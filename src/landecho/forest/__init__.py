"""Stand estimates from a map of cells."""
