"""Results as GeoTIFFs with their QGIS styles, and back."""
