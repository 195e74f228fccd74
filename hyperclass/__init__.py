"""Land-cover maps that say, pixel by pixel, how far they can be trusted.

The examples of all functions go on from this one, which runs in a clone:

>>> import hyperclass as hc
>>> scene = hc.open_scene("data/north_carolina/B*.tif")
>>> model = hc.train(scene, "data/north_carolina/polygons.gpkg")
>>> result = hc.classify(scene, model)
"""

import lazy_loader

# The public names are listed in __init__.pyi and imported on first use, so the command starts at once.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

__version__ = "0.1.0"
