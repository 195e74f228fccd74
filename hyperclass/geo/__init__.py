"""Grids, and the one reader each for rasters, vectors and xarray objects."""
