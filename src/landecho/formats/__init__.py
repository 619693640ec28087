"""Reading and writing clouds, rasters, vectors and tables."""
