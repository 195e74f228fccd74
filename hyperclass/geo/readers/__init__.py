"""Ways to fetch stored values. Readers know nothing of wavelengths, scaling or geography."""
