"""Files, products and xarray objects as one kind of lazy cube."""
