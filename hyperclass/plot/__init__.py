"""Pictures of scenes, maps and models. Each draws on the axes or figure that it is given, and returns it."""

import lazy_loader

# The names are in __init__.pyi. Matplotlib is slow to import, and most exports draw nothing.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
