"""Jobs that commit with the data that caused them. Importing this package loads no models."""

import lazy_loader

# `__init__.pyi` lists the public names. Each is imported on first use, as some need the models.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
